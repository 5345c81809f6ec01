import numpy as np
import pytest
from PIL import Image
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from hogscan import FHOG, HOG, Detector
from hogscan.sklearn import HOGTransformer


@pytest.fixture
def stripes():
    """Noisy 24×32 images of stripes at 0° or 90°, and which each is."""
    rng = np.random.default_rng(0)
    classes, waves = np.arange(40) % 2, np.sin(np.mgrid[:32, :24])
    return (128 + 60 * waves[classes] + rng.normal(0, 9, (40, 32, 24))).astype(np.uint8), classes


# The checks bring tables of a few columns, which these settings read as images one pixel high.
@parametrize_with_checks([HOGTransformer(image_shape=(1, -1), cell=1, block=1)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_every_form_of_input_gives_the_descriptors_features(stripes, tmp_path):
    images = stripes[0][:3]
    paths = [tmp_path / f"{index}.png" for index in range(3)]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    wanted = [FHOG(cell=4)(image).ravel() for image in images]
    table = images.reshape(3, -1)
    for X in (images, list(images), paths, np.array(paths), table, table.tolist()):
        transformer = HOGTransformer(FHOG(), cell=4, image_shape=(32, 24))
        np.testing.assert_array_equal(transformer.fit_transform(X), wanted)
        assert len(transformer.get_feature_names_out()) == 8 * 6 * 31
    square = images[:, :24]
    features = HOGTransformer().fit_transform(square.reshape(3, -1))
    np.testing.assert_array_equal(features, HOG().batch(square).reshape(3, -1))


def test_a_search_on_two_processes_gives_a_detector(stripes):
    pipeline = make_pipeline(HOGTransformer(), LinearSVC())
    search = GridSearchCV(pipeline, {"hogtransformer__bins": [1, 6]}, cv=2, n_jobs=2).fit(*stripes)
    transformer, svm = search.best_estimator_
    assert search.best_score_ == 1
    assert transformer.descriptor_ == HOG(bins=search.best_params_["hogtransformer__bins"])
    detector = Detector.from_linear(svm, transformer.descriptor_, transformer.window_)
    wanted = search.decision_function(stripes[0])
    np.testing.assert_allclose(detector.decision_function(stripes[0]), wanted, atol=1e-4)


def test_mistakes_are_named(stripes):
    images = stripes[0]
    for call, message in [
        (lambda: HOGTransformer().fit(images).transform(images[:, 1:]), "24×31.*24×32"),
        (lambda: HOGTransformer().fit(images.reshape(40, -1)), "768 values.*image_shape"),
        (lambda: HOGTransformer(FHOG(), block=2).fit(images), "FHOG has no setting block"),
        (lambda: HOGTransformer().fit([]), "no images"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()

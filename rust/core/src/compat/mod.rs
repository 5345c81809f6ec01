//! The stages in which OpenCV and scikit-image differ from the thesis.

"""What `hogscan detect FOLDER` does, as an OpenCV user would write it for two cores."""

import json
import sys
from multiprocessing import Pool
from pathlib import Path

import cv2

cv2.setNumThreads(1)
hog = cv2.HOGDescriptor()
hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())


def record(path):
    image = cv2.imread(path)
    boxes, scores = hog.detectMultiScale(image, winStride=(8, 8), padding=(16, 16), scale=1.05)
    corners = [[int(x), int(y), int(x + w), int(y + h)] for x, y, w, h in boxes]
    return json.dumps({"image": path, "boxes": corners, "scores": list(map(float, scores))})


if __name__ == "__main__":
    with Pool(2) as pool:
        for line in pool.imap(record, sorted(map(str, Path(sys.argv[1]).glob("*.jpg")))):
            print(line)

"""One small data set, written by hand in every format.

a.png is 200×100, with a car at CAR and a region to ignore at REGION; b.png has nothing in it.
"""

import json

from PIL import Image

CAR, REGION = [10, 20, 60, 45], [100, 0, 200, 50]

COCO = json.dumps(
    {
        "images": [
            {"id": 7, "file_name": "a.png", "width": 200, "height": 100},
            {"id": 3, "file_name": "b.png"},
        ],
        "categories": [{"id": 0, "name": "unused"}, {"id": 4, "name": "café car"}],
        "annotations": [
            {"id": 1, "image_id": 7, "category_id": 4, "bbox": [10, 20, 50, 25], "iscrowd": 0},
            {"id": 2, "image_id": 7, "category_id": 4, "bbox": [100, 0, 100, 50], "iscrowd": 1},
        ],
    }
)
VOC = """<annotation><filename>a.png</filename><size><width>200</width><height>100</height></size>
<object><name>café car</name>
<part><name>wheel</name><bndbox><xmin>11</xmin><ymin>36</ymin><xmax>20</xmax><ymax>45</ymax>
</bndbox></part>
<part><name>wheel</name><bndbox><xmin>51</xmin><ymin>36</ymin><xmax>60</xmax><ymax>45</ymax>
</bndbox></part>
<bndbox><xmin>11</xmin><ymin>21</ymin><xmax>60</xmax><ymax>45</ymax></bndbox></object>
<object><name>café car</name><difficult>1</difficult>
<bndbox><xmin>101</xmin><ymin>1</ymin><xmax>200</xmax><ymax>50</ymax></bndbox></object>
</annotation>"""
IMGLAB = """<?xml version='1.0' encoding='ISO-8859-1'?>
<dataset><images><image file='a.png'>
<box top='20' left='10' width='50' height='25'><label>café car</label></box>
<box top='0' left='100' width='100' height='50' ignore='1'/>
</image><image file='b.png'/></images></dataset>"""
CVAT = """<annotations><image name="a.png" width="200" height="100">
<box label="café car" xtl="10" ytl="20" xbr="60" ybr="45"/><points label="x" points="1,1"/>
<polygon label="café car" points="100,0;200,9;150,50"><attribute name="ignore">true</attribute>
</polygon></image><image name="b.png"/></annotations>"""
LABELME = json.dumps(
    {
        "imagePath": "..\\images\\a.png",
        "shapes": [
            {"label": "café car", "points": [[60, 20], [10, 45]], "shape_type": "rectangle"},
            {"label": "__ignore__", "points": [[100, 0], [200, 9], [150, 50]]},
        ],
    }
)
CSV = """image,label,x0,y0,x1,y1,ignore
a.png,café car,10.0,20,60,45,0
a.png,café car,100,0,200,50,1
b.png,,,,,,
"""
YOLO = "1 0.175 0.325 0.25 0.25\n"
PASCAL = """# PASCAL Annotation Version 1.00

Image filename : "Train/pos/a.png"
Image size (X x Y x C) : 200 x 100 x 3
Database : "The INRIA Rhône-Alpes Annotated Person Database"
# Top left pixel co-ordinates : (0, 0)
Bounding box for object 1 "PAScafé car" (Xmin, Ymin) - (Xmax, Ymax) : (10, 20) - (59, 44)
"""
MOT = "1,1,11,21,50,25,1,1,0.5\n1,2,101,1,100,50,1,7,1\n"

IMAGES = {"images/a.png": None, "images/b.png": None}
# The path to load, then the files; None stands for an image. The first file holds the boxes.
LAYOUTS = {
    "coco": (
        "annotations/instances_val.json",
        {"annotations/instances_val.json": COCO, "val/a.png": None, "val/b.png": None},
    ),
    "voc": (
        ".",
        {
            "Annotations/a.xml": VOC,
            "Annotations/b.xml": "<annotation/>",
            "JPEGImages/a.png": None,
            "JPEGImages/b.PNG": None,
        },
    ),
    "imglab": ("set.xml", {"set.xml": IMGLAB.encode("latin-1"), "a.png": None, "b.png": None}),
    "cvat": (".", {"annotations.xml": CVAT, **IMAGES}),
    "labelme": ("json", {"json/a.json": LABELME, "json/b.json": '{"shapes": []}', **IMAGES}),
    "csv": ("boxes.csv", {"boxes.csv": CSV, **IMAGES}),
    "ultralytics": (
        "data.yaml",
        {
            "labels/train/a.txt": YOLO,
            "data.yaml": "path: ../datasets/x\ntrain: images/train\nval: images/val\n"
            "names:\n  0: no\n  1: café car\n",
            "labels/val/c.txt": "0 0.5 0.5 1 1",
            **dict.fromkeys(["images/train/a.png", "images/train/b.png", "images/val/c.png"]),
        },
    ),
    "darknet": (
        ".",
        {
            "obj/a.txt": YOLO,
            "obj.data": "classes = 2\ntrain = data/train.txt\nnames = data/obj.names\n",
            "obj.names": "no\ncafé car\n",
            "train.txt": "data/obj/a.png\n/home/me/darknet/data/obj/b.png\n",
            **dict.fromkeys(["obj/a.png", "obj/b.png"]),
        },
    ),
    "labelimg": (".", {"a.txt": YOLO, "classes.txt": "no\ncafé car", "a.png": None, "b.png": None}),
    "inria": (
        "Train",
        {
            "Train/annotations/a.txt": PASCAL.encode("latin-1"),
            **dict.fromkeys(["Train/pos/a.png", "Train/neg/b.png"]),
        },
    ),
    "mot": (".", {"s/gt/gt.txt": MOT, "s/img1/000001.png": None, "s/img1/000002.png": None}),
}


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("L", (200, 100)).save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def write_layout(folder, layout):
    entry, files = LAYOUTS[layout]
    return write(folder, files) / entry

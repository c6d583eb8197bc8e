"""The classic chain over a folder of photos.

opencv-photos.py loop FROM TO    one photo after another, on OpenCV's own threads
opencv-photos.py pool FROM TO    a process for each core
opencv-photos.py psnr ONE OTHER  how close two folders of results are
"""
import os
import sys
from multiprocessing import Pool

import cv2
import numpy as np

mode, source, target = sys.argv[1:]


def enhance(name):
    image = cv2.imread(os.path.join(source, name))
    blue, green, red = cv2.split(image)
    value = cv2.max(cv2.max(blue, green), red)
    low, high = cv2.minMaxLoc(value)[:2]
    if high > low:
        levels = np.arange(256, dtype=np.float32)
        scale = cv2.LUT(value, (levels - low) * (255 / (high - low)) / np.maximum(levels, 1))
        image = cv2.merge([cv2.multiply(plane, scale, dtype=cv2.CV_8U) for plane in (blue, green, red)])
    # The unsharp mask and the gain of 2 in one pass.
    cv2.addWeighted(image, 3, cv2.GaussianBlur(image, (3, 3), 9), -2, 0, dst=image)
    cv2.GaussianBlur(image, (9, 9), 1, dst=image)
    cv2.imwrite(os.path.join(target, name), image, [cv2.IMWRITE_JPEG_QUALITY, 92])


if __name__ == "__main__":
    names = sorted(name for name in os.listdir(source) if not name.startswith("."))
    if mode == "psnr":
        read = lambda folder, name: cv2.imread(os.path.join(folder, name))
        print(np.median([cv2.PSNR(read(target, name), read(source, name)) for name in names[::10]]))
    elif mode == "loop":
        for name in names:
            enhance(name)
    else:
        with Pool(len(os.sched_getaffinity(0)), cv2.setNumThreads, [1]) as pool:
            pool.map(enhance, names, chunksize=4)

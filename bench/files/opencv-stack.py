"""Stacks a clip's first frames as OpenCV's users do: ECC alignment to the first, from a phase correlation, and a mean.

    opencv-stack.py CLIP FRAMES OUTPUT
"""
import sys

import cv2
import numpy as np

clip, count, output = cv2.VideoCapture(sys.argv[1]), int(sys.argv[2]), sys.argv[3]


def grey(frame):
    return cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).astype("f4"), (0, 0), 1.5)


frame = clip.read()[1]
first, total, size = grey(frame), frame.astype("f4"), frame.shape[1::-1]
window = cv2.createHanningWindow(size, cv2.CV_32F)
for _ in range(count - 1):
    frame = clip.read()[1]
    this = grey(frame)
    x, y = cv2.phaseCorrelate(first.copy(), this.copy(), window)[0]
    warp = cv2.findTransformECC(first, this, np.float32([[1, 0, x], [0, 1, y]]), cv2.MOTION_EUCLIDEAN)[1]
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    cv2.accumulate(cv2.warpAffine(frame, warp, size, flags=flags, borderMode=cv2.BORDER_REFLECT), total)
cv2.imwrite(output, (total * (257 / count)).astype("u2"))

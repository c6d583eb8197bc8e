"""The workloads in OpenCV, on the CPU or through OpenCL, with every buffer reused."""
import cv2
import numpy as np
from disc import RADIUS, wrapped_disc


def classic(new, height, width):
    rgb, blurred = new((height, width, 3)), new((height, width, 3))
    channels = [new((height, width)) for _ in range(3)]
    value, stretched = new((height, width)), new((height, width))

    def by_ratio(frame, out):
        # Scaling by V'/V takes half the time of a trip through HSV, and loses less.
        cv2.split(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_I420, rgb), channels)
        cv2.max(cv2.max(channels[0], channels[1], value), channels[2], value)
        cv2.normalize(value, stretched, 0, 255, cv2.NORM_MINMAX)
        # The ratio is at most 255, so sixteen bits hold it with eight after the point.
        cv2.divide(stretched, value, ratio, 256, cv2.CV_16U)
        for channel in channels:
            cv2.multiply(channel, ratio, channel, 1 / 256, cv2.CV_8U)
        return finish(cv2.merge(channels, rgb), out)

    def by_product(frame, out):
        cv2.split(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_I420, rgb), channels)
        cv2.max(cv2.max(channels[0], channels[1], value), channels[2], value)
        cv2.normalize(value, stretched, 0, 255, cv2.NORM_MINMAX)
        for channel in channels:
            cv2.multiply(cv2.divide(channel, value, channel, 255), stretched, channel, 1 / 255)
        return finish(cv2.merge(channels, rgb), out)

    def by_hsv(frame, out):
        cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_I420, rgb), cv2.COLOR_RGB2HSV_FULL, blurred)
        cv2.normalize(cv2.extractChannel(blurred, 2, value), value, 0, 255, cv2.NORM_MINMAX)
        cv2.insertChannel(value, blurred, 2)
        return finish(cv2.cvtColor(blurred, cv2.COLOR_HSV2RGB_FULL, rgb), out)

    def finish(picture, out):
        cv2.GaussianBlur(picture, (3, 3), 9, blurred)
        # Unsharp and gain in one call: clamp(2 clamp(x)) is clamp(2 x).
        cv2.addWeighted(picture, 3, blurred, -2, 0, picture)
        return cv2.cvtColor(cv2.GaussianBlur(picture, (9, 9), 1, blurred), cv2.COLOR_RGB2YUV_I420, out)

    ratio = new((height, width), np.uint16)
    return [by_product, by_ratio, by_hsv], (height * 3 // 2, width)


def rotate(new, height, width):
    narrow, rotated = new((height, width)), new((height, width))

    def run(frame, out):
        return cv2.cvtColor(cv2.flip(cv2.convertScaleAbs(frame, narrow, 1 / 257), -1, rotated), cv2.COLOR_GRAY2RGBA, out)

    return [run], (height, width, 4)


def gaussian(_new, height, width):
    return [lambda frame, out: cv2.GaussianBlur(frame, (11, 11), 2, out)], (height, width, 3)


def wide(new, height, width):
    blurred = new((height, width, 3))
    return [lambda frame, out: cv2.addWeighted(frame, 2, cv2.GaussianBlur(frame, (43, 43), 7, blurred), -1, 0, out)], (height, width, 3)


def fft(new, height, width):
    """Real transforms of the whole frame, at the optimal size and at two rounder ones, with the kernel's spectrum kept."""

    def at_size(rows, columns):
        padded, real, spectrum = new((rows, columns)), new((rows, columns), np.float32), new((rows, columns), np.float32)
        kernel = cv2.dft(wrapped_disc(rows, columns) / np.float32(rows * columns))

        def run(frame, out):
            cv2.copyMakeBorder(frame, RADIUS, rows - height - RADIUS, RADIUS, columns - width - RADIUS, cv2.BORDER_REFLECT_101, padded)
            np.copyto(real, padded)
            cv2.dft(real, spectrum, 0, height + 2 * RADIUS)
            cv2.mulSpectrums(spectrum, kernel, 0, spectrum)
            cv2.dft(spectrum, real, cv2.DFT_INVERSE | cv2.DFT_REAL_OUTPUT, height + RADIUS)
            return cv2.convertScaleAbs(real[RADIUS : RADIUS + height, RADIUS : RADIUS + width], out)

        return run

    least = np.array([height, width]) + 2 * RADIUS
    sizes = [[cv2.getOptimalDFTSize(int(-(-side // multiple) * multiple)) for side in least] for multiple in (1, 128, 256)]
    return [at_size(*size) for size in sizes], (height, width)


def prepare(work, frames, threads, peer):
    """Returns the first frame's result, and for each mode the ways to run it, of which the fastest counts."""
    on_gpu = peer == "OpenCV OpenCL"
    cv2.setNumThreads(threads)
    cv2.ocl.setUseOpenCL(on_gpu)
    assert cv2.ocl.useOpenCL() == on_gpu, "OpenCV has no OpenCL device"

    def new(shape, dtype=np.uint8):
        return cv2.UMat(np.zeros(shape, dtype)) if on_gpu else np.zeros(shape, dtype)

    rows, width = frames.shape[1:3]
    ways, shape = globals()[work](new, rows * 2 // 3 if work == "classic" else rows, width)
    out = new(shape)

    def runner(way, inputs, step):
        def run(count):
            for index in range(count):
                step(way, inputs[index % len(inputs)])
            cv2.ocl.finish()

        return run

    def in_place(way, frame):
        return way(frame, out)

    def round_trip(way, frame):
        return way(cv2.UMat(frame), out).get()

    if not on_gpu:
        return in_place(ways[0], frames[0]), {"stream": [runner(way, frames, in_place) for way in ways]}
    resident = [cv2.UMat(frame) for frame in frames]
    trips = [runner(way, frames, round_trip) for way in ways]
    return round_trip(ways[0], frames[0]), {"resident": [runner(way, resident, in_place) for way in ways], "single": trips, "stream": trips}

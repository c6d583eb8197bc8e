"""The workloads under torch.compile, replayed as CUDA graphs, with a ring of pinned buffers on three streams."""
import math
from functools import partial

import numpy as np
import torch
import torch._inductor.test_operators  # noqa: F401 (defines `realize`)
import torch.nn.functional as F
from disc import RADIUS, wrapped_disc

RING = 3


def gaussian_taps(radius, sigma):
    taps = [math.exp(-0.5 * (tap / sigma) ** 2) for tap in range(-radius, radius + 1)]
    return [tap / sum(taps) for tap in taps]


def by_slices(x, radius, sigma):
    """Sums of shifted slices, which Inductor fuses with what is around them."""
    taps, (height, width) = gaussian_taps(radius, sigma), x.shape[1:]
    x = F.pad(x, (radius,) * 4, mode="reflect")
    x = sum(weight * x[:, at : at + height] for at, weight in enumerate(taps))
    return sum(weight * x[:, :, at : at + width] for at, weight in enumerate(taps))


def by_stored_slices(x, radius, sigma):
    """The same with the padded picture and the first run stored, so that neither is worked out again for each tap."""
    taps, (height, width) = gaussian_taps(radius, sigma), x.shape[1:]
    x = torch.ops._inductor_test.realize(F.pad(x, (radius,) * 4, mode="reflect"))
    x = torch.ops._inductor_test.realize(sum(weight * x[:, at : at + height] for at, weight in enumerate(taps)))
    return sum(weight * x[:, :, at : at + width] for at, weight in enumerate(taps))


def by_conv2d(x, radius, sigma):
    taps = torch.softmax(-0.5 * (torch.arange(-radius, radius + 1, device=x.device) / sigma) ** 2, 0).repeat(3, 1)
    x = F.conv2d(F.pad(x, (radius,) * 4, mode="reflect"), taps[:, None, :, None], groups=3)
    return F.conv2d(x, taps[:, None, None, :], groups=3)


def to_bytes(x):
    return (x + 0.5).to(torch.uint8)


def classic(frame, blur):
    height, width = frame.shape[0] * 2 // 3, frame.shape[1]
    y = (frame[:height].float() - 16) * (255 / 219)
    chroma = (frame[height:].view(2, height // 2, 1, width // 2, 1).float() - 128) * (255 / 224)
    u, v = chroma.expand(-1, -1, 2, -1, 2).reshape(2, height, width)
    x = torch.stack([y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u]).clamp(0, 255)
    value = torch.maximum(torch.maximum(x[0], x[1]), x[2])
    low, high = value.amin(), value.amax()
    x = x * ((value - low) * (255 / (high - low)) / value.clamp(min=1e-6))
    x = blur((2 * (1.5 * x - blur(x, 1, 9))).clamp(0, 255), 4, 1)
    y = 0.299 * x[0] + 0.587 * x[1] + 0.114 * x[2]
    chroma = F.avg_pool2d(torch.stack([(x[2] - y) / 1.772, (x[0] - y) / 1.402]), 2)
    return torch.cat([to_bytes(y * (219 / 255) + 16).flatten(), to_bytes(chroma * (224 / 255) + 128).flatten()])


def rotate(frame, blur):
    grey = ((frame.flip(0, 1).int() & 0xFFFF).float() * (1 / 257) + 0.5).int()
    return grey * 0x010101 - 0x01000000


def gaussian(frame, blur):
    return to_bytes(blur(frame.permute(2, 0, 1).float(), 5, 2)).permute(1, 2, 0).contiguous()


def wide(frame, blur):
    x = frame.permute(2, 0, 1).float()
    return to_bytes((2 * x - blur(x, 21, 7)).clamp(0, 255)).permute(1, 2, 0).contiguous()


def fft_ways(height, width):
    """cuFFT on the whole frame at two sizes, with the kernel's spectrum kept. Inductor has no code for complex numbers."""

    def at_size(rows, columns):
        kernel = torch.fft.rfft2(torch.from_numpy(wrapped_disc(rows, columns)).cuda(), norm="forward").real.contiguous()
        padding = (RADIUS, columns - width - RADIUS, RADIUS, rows - height - RADIUS)

        def run(frame):
            spectrum = torch.fft.rfft2(F.pad(frame[None].float(), padding, mode="reflect")[0]).mul_(kernel)
            filtered = torch.fft.irfft2(spectrum, (rows, columns), norm="forward")
            return to_bytes(filtered[RADIUS : RADIUS + height, RADIUS : RADIUS + width]).contiguous()

        return run

    return [at_size(*(math.ceil((side + 2 * RADIUS) / multiple) * multiple for side in (height, width))) for multiple in (128, 256)]


class Slot:
    def __init__(self, compiled, frame):
        self.compiled = compiled
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self.upload, self.input = frame.pin_memory(), frame.cuda()
        compiled(self.input)
        with torch.cuda.graph(self.graph):
            self.output = compiled(self.input)
        self.download = self.output.cpu().pin_memory()

    def start(self, frame):
        self.upload.copy_(frame)
        with torch.cuda.stream(self.stream):
            self.input.copy_(self.upload, non_blocking=True)
            self.graph.replay()
            self.download.copy_(self.output, non_blocking=True)


def prepare(work, frames, threads, _peer):
    """Returns the first frame's result, and for each mode the ways to run it."""
    torch.set_num_threads(threads)
    frames = [torch.from_numpy(frame.view(np.int16) if frame.dtype == np.uint16 else frame) for frame in frames]
    if work == "fft":
        ways = fft_ways(*frames[0].shape)
    else:
        compiled = torch.compile(globals()[work], dynamic=False, fullgraph=True)
        ways = [partial(compiled, blur=blur) for blur in (by_slices, by_stored_slices, by_conv2d)]
    rings = [[Slot(way, frame) for frame in frames] for way in ways]

    def resident(slots):
        """One graph of all the frames, so that launching it cannot be what is timed."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            outputs = [slot.compiled(slot.input) for slot in slots]

        def run(count):
            for _ in range(count // len(outputs)):
                graph.replay()
            torch.cuda.synchronize()

        return run

    def trips(in_flight, slots, count):
        for index in range(count):
            slot = slots[index % in_flight]
            slot.stream.synchronize()
            slot.start(frames[index % len(frames)])
        torch.cuda.synchronize()

    for slots in rings:
        trips(1, slots, 1)
    first = rings[0][0].download.numpy()
    assert all(np.abs(slots[0].download.numpy().astype(int) - first).max() <= 1 for slots in rings), "the ways disagree"
    return first, {
        "resident": [resident(slots) for slots in rings],
        "single": [partial(trips, 1, slots) for slots in rings],
        "stream": [partial(trips, RING, slots) for slots in rings],
    }

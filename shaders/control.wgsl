// What every control step starts with. One workgroup, with a thread for each histogram bin, reads the
// totals of the passes before it and works out the once-a-frame values, so statistics never leave the GPU.

@group(0) @binding(1) var<storage, read_write> values: array<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<u32>;
@group(0) @binding(5) var<storage, read_write> totals: array<u32>;

// A thread sums up a run of bins.
const RUN = 16u;
const RUNS = BINS / RUN;
// For each bin of a batch of histograms, the count up to and including it.
var<workgroup> reached: array<u32, BATCH * BINS>;
var<workgroup> runs: array<u32, BINS>;
var<workgroup> found: array<f32, QUANTILES>;

// One thread's view of a histogram.
struct Bin {
  count: f32,
  below: f32,
  total: f32,
}

// Fills `reached` for several histograms at once (a two-level prefix sum). `first` is where this thread's one starts.
fn accumulate(first: u32, histograms: u32, thread: u32) {
  let run = thread % RUNS;
  var counts: array<u32, RUN>;
  var sum = 0u;
  for (var bin = 0u; bin < RUN; bin++) {
    sum += totals[first + run * RUN + bin];
    counts[bin] = sum;
  }
  runs[thread] = sum;
  workgroupBarrier();
  if (thread < histograms * RUNS) {
    var below = 0u;
    for (var other = 0u; other < RUNS; other++) {
      below += select(0, runs[thread - run + other], other < run);
    }
    for (var bin = 0u; bin < RUN; bin++) {
      reached[thread * RUN + bin] = below + counts[bin];
    }
  }
  workgroupBarrier();
}

fn own_bin(histogram: u32, bin: u32) -> Bin {
  let first = histogram * BINS;
  let below = select(0, reached[first + max(bin, 1) - 1], bin > 0);
  return Bin(f32(reached[first + bin] - below), f32(below), f32(reached[first + BINS - 1]));
}

// In bins, interpolated within the bin where the share is reached. It is 0 for an empty histogram.
fn quantile(index: u32, own: Bin, bin: u32, share: f32) -> f32 {
  let rest = min(own.total * share, own.total - 0.01) - own.below;
  if (rest >= 0 && rest < own.count) {
    found[index] = f32(bin) + rest / own.count;
  }
  workgroupBarrier();
  return found[index];
}

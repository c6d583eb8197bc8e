// What every fused pass starts with. A workgroup covers a tile and its halo, and each thread holds one block of
// 4x2 pixels, or one pixel, in registers. A filter passes blocks to its neighbours through workgroup memory.
// Threads beyond the frame read its reflection, so no later step needs to know where the border is.

@group(0) @binding(2) var<storage, read> input: array<u32>;
@group(0) @binding(4) var<storage, read_write> scratch: array<u32>;
@group(0) @binding(6) var<storage, read_write> next_totals: array<u32>;

fn zero_next_totals(tile: vec3u, thread: u32, threads: u32) {
  if (all(tile == vec3u())) {
    for (var word = thread; word < arrayLength(&next_totals); word += threads) {
      next_totals[word] = 0;
    }
  }
}

// Reflects an index into 0..last, without repeating the edge.
fn reflected(index: i32, last: i32) -> i32 {
  var folded = abs(index);
  if (folded > last) {
    folded %= max(2 * last, 1);
    folded = min(folded, 2 * last - folded);
  }
  return folded;
}

// The samples of `bits` bits at four byte addresses, each in the word beside it.
fn samples(words: vec4u, addresses: vec4u, bits: u32) -> vec4f {
  return vec4f((words >> ((addresses & vec4u(3)) << vec4u(3))) & vec4u((1u << bits) - 1));
}

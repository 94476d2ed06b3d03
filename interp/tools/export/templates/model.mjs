// Loads a model compiled by `interp export`. Link it first:
//
//   $link
//
// Then, in a browser or in Node:
//
//   const model = await load(bytesOfTheWasmFile);
//   const [first] = model.run(typedArrayForEachInput);

// Tensors are row-major. A quantised one means scale * (stored - zeroPoint). Sizes are in bytes.
export const inputs = $inputs;
export const outputs = $outputs;
export const arenaSize = $arena_size;

const PAGE_SIZE = 65536;
const ARRAYS = {
  int8: Int8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
};

// Each call gives an instance with state of its own.
export async function load(bytes) {
  const { exports } = (await WebAssembly.instantiate(bytes)).instance;
  const arena = exports.memory.grow(Math.ceil(arenaSize / PAGE_SIZE)) * PAGE_SIZE;
  const view = ({ dtype, offset, size }) => {
    const Type = ARRAYS[dtype] ?? Uint8Array;
    return new Type(exports.memory.buffer, arena + offset, size / Type.BYTES_PER_ELEMENT);
  };
  const [sources, results] = [inputs.map(view), outputs.map(view)];
  const reset = () => void exports.${name}_init(arena);

  // Takes a typed array for each input, and returns a fresh one for each output.
  function run(...arrays) {
    if (arrays.length !== sources.length) {
      throw new TypeError(`expected $${sources.length} input(s), found $${arrays.length}`);
    }
    sources.forEach((source, i) => {
      if (!(arrays[i] instanceof source.constructor) || arrays[i].length !== source.length) {
        throw new TypeError(`input $${i}: expected $${source.constructor.name}($${source.length})`);
      }
      source.set(arrays[i]);
    });
    if (exports.${name}_run(arena) !== 0) throw new RangeError("the model found a fault in its data");
    return results.map((result) => result.slice());
  }

  reset();
  return { run, reset };
}

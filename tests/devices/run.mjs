// What example.c does, through the exported loader. The argument is the export's folder.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const folder = process.argv[2];
const { load, inputs } = await import(pathToFileURL(`${folder}/model.mjs`));
const model = await load(readFileSync(`${folder}/model.wasm`));
const data = new Uint8Array(readFileSync(0));

function typed(dtype, buffer) {
  const name = dtype[0].toUpperCase() + dtype.slice(1);
  const Type = globalThis[`${name}Array`] ?? globalThis[`Big${name}Array`] ?? Uint8Array;
  return new Type(buffer);
}

let position = 0;
do {
  const arrays = inputs.map(({ dtype, size }) =>
    typed(dtype, data.buffer.slice(position, (position += size))),
  );
  for (const output of model.run(...arrays)) process.stdout.write(new Uint8Array(output.buffer));
} while (position < data.length);

import { expect, test } from "vitest";
import { textOfBytes } from "../../src/core/protocol/data-url.ts";

// In a Worker the runtime's own decoders do this work, so it is tested inside the runtime.
test.for([
  ["text/plain", [0xef, 0xbb, 0xbf, 0xc3, 0xa9], "é"],
  ["text/plain; charset=utf-8", [0xff, 0xfe, 0xe9, 0x00], "é"],
  ["text/plain", [0xfe, 0xff, 0x00, 0xe9], "é"],
  ["text/csv; charset=windows-1252", [0x80, 0x93, 0xe9], "€“é"],
  ['text/csv; charset="ISO-8859-1"', [0x80, 0xe9], "€é"],
  ["text/plain; charset=koi8-r", [0xc4, 0xc1], "да"],
  ["text/plain; charset=shift_jis", [0x93, 0xfa, 0x96, 0x7b], "日本"],
  ["text/plain; charset=gbk", [0xd6, 0xd0, 0xce, 0xc4], "中文"],
  ["text/plain; charset=big5", [0xa4, 0xa4, 0xa4, 0xe5], "中文"],
  ["text/plain; charset=euc-kr", [0xc7, 0xd1], "한"],
  ["text/plain; charset=none", [0x61], "a"],
] as const)("P4: a file of type %s is read as a browser reads it", ([type, bytes, text]) => {
  expect(textOfBytes(Uint8Array.from(bytes), type)).toBe(text);
});

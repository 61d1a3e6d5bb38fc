import * as fc from "fast-check";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import ReactMarkdown from "react-markdown";
import { expect, test } from "vitest";
import { REMARK_PLUGINS } from "../../web/src/content/remark-plugins.ts";
import { join } from "../../web/src/transcript/seams.ts";

const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', "#x27": "'" };

const html = (text: string) =>
  renderToStaticMarkup(createElement(ReactMarkdown, { remarkPlugins: REMARK_PLUGINS }, text));
const unescaped = (markup: string) => markup.replace(/&(\w+|#x27);/g, (_, name) => ENTITIES[name]);
const shown = (text: string) => unescaped(html(text).replace(/<[^>]*>/g, ""));
const formulas = (text: string) =>
  [...html(text).matchAll(/<code class="math-(\w+)">(.*?)<\/code>/gs)].map(
    ([, kind, tex]) => `${kind} ${unescaped(tex)}`,
  );

const number = fc.oneof(
  fc.integer({ min: 1, max: 999 }).map(String),
  fc.constantFrom("1,200", "9.99", "0.5", "20k"),
);
const word = fc.constantFrom(
  ..."and or to is about costs per then with minutes café 价格".split(" "),
);
const name = fc.constantFrom("HOME", "PATH", "USER", "JAVA_HOME", "foo");
/** Each `#` is a number, and each `@` a variable's name. */
const SHAPES = {
  prices: "$# #$ US$# $#/month #$/year $#-$# $#–# #-#$ ($#) $#, $#. €# $ $$ $$$ ($) ($$) ($$$) R$#",
  ranges: "#~# ~# #-# #..# #–# <# ># <=# #% ±# #*#*# #**#**# #x# #^# #/#",
  paths: String.raw`$@/bin:$@ $@ ${"$"}{@}/lib:${"$"}{@} $@/$@ ~/notes ~/.config/app src/**/*.ts *.js *.ts,*.tsx **/test/** /usr/*/bin/* __init__.py __main__ snake_case_name _config.yml C:\Users\_me\.ssh \\server\share\$data %@%\*.txt .\build\(old) $(pwd)/$@`,
  symbols:
    "* _ ~ ^ & | < > -> <- => # ** a*b a*b*c x[i](y) [1] (c) <T> List<T> C++ C# R&D :-) !! = + \\",
};
const token = fc
  .tuple(
    fc.constantFrom(...Object.values(SHAPES).flatMap((shapes) => shapes.split(" "))),
    fc.array(number, { minLength: 3, maxLength: 3 }),
    fc.array(name, { minLength: 3, maxLength: 3 }),
  )
  .map(([shape, numbers, names]) => {
    const fillings = { "#": [...numbers], "@": [...names] };
    return /^C?#$/.test(shape) ? shape : shape.replace(/[#@]/g, (mark) => fillings[mark].pop());
  });
const line = fc
  .array(fc.tuple(word, token), { minLength: 1, maxLength: 6 })
  .map((pairs) => `${pairs.flat().join(" ")} here`);

test("prose with prices, ranges, paths and stray symbols is shown with every character", async () => {
  const prose = fc.array(line, { minLength: 1, maxLength: 3 }).map((lines) => lines.join("\n"));
  await fc.assert(
    fc.property(prose, (text) => void expect(shown(text)).toBe(text)),
    { seed: 25, numRuns: Number(process.env.STET_PROSE_RUNS ?? 1500) },
  );
});

test.each([
  "20~30 minutes and 40~50",
  "15$/month and 150$/year",
  "Bistro ($$), Diner ($) and Palace ($$$), or Cafe ($$)",
  "$HOME/bin:$PATH",
  "From $5-10$ a day",
  "[note]: draft",
])("%s is shown as it is written", (text) => {
  expect(shown(text)).toBe(text);
});

test.each([
  ["$x$, $5$ and $|a| + b_1$.", ["inline x", "inline 5", "inline |a| + b_1"]],
  ["It is $5, so $2 + 3 = 5$ and $f(x)$ hold", ["inline 2 + 3 = 5", "inline f(x)"]],
  ["设 $x^2$为 $A:\\mathbb{R}$", ["inline x^2", "inline A:\\mathbb{R}"]],
  ["$\\left[ x \\right](t)$ and \\(a <b> c\\)", ["inline \\left[ x \\right](t)", "inline a <b> c"]],
  ["The $n$th", ["inline n"]],
  ["So $$E = mc^2$$ holds", ["display E = mc^2"]],
  ["> $$\n> a\n> - b\n> $$", ["display a - b"]],
  ["1. Then\n   $$\n   \\frac a b\n   $$", ["display \\frac a b"]],
  ["$$\r\na + b\r\n$$\r\n", ["display a + b"]],
  [
    "$$\\begin{aligned}\na &= 1 \\\\\nb &= 2\n\\end{aligned}$$\n\nThen $c$.",
    ["display \\begin{aligned} a &= 1 \\\\ b &= 2 \\end{aligned}", "inline c"],
  ],
])("the maths in %j is found", (text, expected) => {
  expect(formulas(text)).toEqual(expected);
});

test("a list keeps the sign of an item that starts with a comparison", () => {
  expect(shown("- > 25 kg\n- >= 3 days").trim().split("\n")).toEqual(["> 25 kg", ">= 3 days"]);
});

test("Markdown that is meant as such is still drawn", () => {
  const text =
    "*One* _two_ **three**, **a**/**b**, un**believ**able, 这是**重点**内容, **.env** ~~old~~";
  const tags = [...html(text).matchAll(/<(em|strong|del)>/g)].map(([, tag]) => tag);
  expect(tags).toEqual(["em", "em", ...Array(6).fill("strong"), "del"]);
});

test("a table keeps every cell: with a bar in its maths, with prices, and with too many", () => {
  const table = "| A | B |\n|---|---|\n| $|x|$ | $P(a|b)$ |\n| $$ | $$ |\n| $5 | 10$ | extra |";
  const cells = [...html(table).matchAll(/<td>(.*?)<\/td>/g)].map(([, cell]) => cell);
  expect(cells.map((cell) => cell.replace(/<[^>]*>/g, "")).filter(Boolean)).toEqual([
    ...["|x|", "P(a|b)", "$$", "$$"],
    ...["$5", "10$", "extra"],
  ]);
});

test("a code block or a table that is cut anywhere, and continued, is drawn as one", () => {
  const blocks = [
    "```js\nlet a = 1;\n\nlet b = 2;\n```",
    "| A | B |\n| - | - |\n| 1 | 2 |\n| 3 | 4 |",
  ];
  for (const block of blocks) {
    const whole = `Before.\n\n${block}\n\nAfter.`;
    for (let at = "Before.\n\n".length + 3; at < whole.indexOf("\n\nAfter"); at++) {
      const { before, after } = join(whole.slice(0, at), whole.slice(at));
      expect(`${html(before)}\n${html(after)}`, whole.slice(0, at)).toBe(html(whole));
    }
  }
});

test("a model that opens the fence again, or repeats the line that was cut, still makes one block", () => {
  expect(join("```js\na();\nb(", "```js\nb();\n```").after).toBe("```js\na();\nb();\n```");
  expect(join("| A |\n| - |\n| 1 |", "| 2 |").after).toBe("| A |\n| - |\n| 1 |\n| 2 |");
  expect(join("```js\na();\nb(", "```js\na();\nb();\n```")).toBeNull();
  expect(join("Half a sentence", " and the rest")).toBeNull();
});

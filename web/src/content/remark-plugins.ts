import type { Options } from "react-markdown";
import remarkBreaks from "remark-breaks";
import remarkGfm from "remark-gfm";
import { remarkAsWritten } from "./remark-as-written.ts";
import { remarkMaths } from "./remark-maths.ts";

/** How a reply is read: GitHub's Markdown, with formulas, and with every line break kept. */
export const REMARK_PLUGINS: Options["remarkPlugins"] = [
  // One tilde means "about" or a range far more often than it strikes text out.
  [remarkGfm, { singleTilde: false }],
  remarkMaths,
  remarkAsWritten,
  remarkBreaks,
];

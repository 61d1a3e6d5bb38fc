import * as z from "zod";
import { plainDataUrl } from "./data-url.ts";
import { FIXED_LIMITS } from "./limits.ts";

export const idSchema = z
  .string()
  .regex(
    new RegExp(`^[\\w.:~-]{1,${FIXED_LIMITS.idChars}}$`),
    "An id is 1 to 128 of A-Z a-z 0-9 _ - . : ~",
  );

/** An id that a provider or the server made, so any characters may occur. */
export const referenceSchema = z.string().min(1).max(1_024);
export const userIdSchema = z.string().min(1).max(FIXED_LIMITS.userIdChars);
export const titleSchema = z.string().trim().min(1).max(FIXED_LIMITS.titleChars);
export const seqSchema = z.int().min(0);
export const userSchema = z.looseObject({ id: userIdSchema });

export const fileNameSchema = z.string().max(FIXED_LIMITS.fileNameChars);

export const FILE_PART_URL = /^(data:|https?:\/\/|stet-file:[0-9a-f]{64}-\d{1,10}$)/i;
export const FILE_PART_URLS = "A file's url is data:, http:, https: or one that an upload gave";

const inputPart = z.union(
  [
    z.object({ type: z.literal("text"), text: z.string() }),
    z.object({
      type: z.literal("file"),
      mediaType: z.string().max(255),
      filename: fileNameSchema.optional(),
      url: z.string().regex(FILE_PART_URL, FILE_PART_URLS).overwrite(plainDataUrl),
    }),
    z.object({
      type: z.templateLiteral(["data-", z.string().min(1).max(FIXED_LIMITS.idChars)]),
      id: referenceSchema.optional(),
      data: z.unknown(),
    }),
  ],
  "A part is text, a file or data",
);

/** The parts that a person may send. */
export const inputPartsSchema = z.array(inputPart).max(FIXED_LIMITS.inputParts);
export type InputPart = z.infer<typeof inputPart>;

/** When and what a schedule sends, from a person or from a tool. */
export const scheduleFields = {
  text: z.string().trim().min(1).max(FIXED_LIMITS.scheduleChars),
  at: z.string().max(100).optional(),
  inSeconds: z.number().positive().optional(),
  cron: z.string().max(200).optional(),
  timeZone: z.string().max(100).optional(),
  cancelOnReply: z.boolean().optional(),
};

export type ScheduleRequest = z.infer<z.ZodObject<typeof scheduleFields>>;

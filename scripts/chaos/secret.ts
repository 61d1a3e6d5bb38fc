/** It is in the agent's workings and in notes for staff, so no customer and no log may have it. */
export const SECRET = "for-staff-only";

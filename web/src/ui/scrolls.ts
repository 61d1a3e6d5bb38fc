/** For a box that may scroll and holds no control. Safari lets no key reach it otherwise. */
export const SCROLLS = { tabIndex: 0 };

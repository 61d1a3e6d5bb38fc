import "@fontsource-variable/inter";
import "./ui/theme.css";
import "./ui/controls.css";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { followOtherTabs } from "./account/account.ts";
import { App } from "./app.tsx";
import { Notices } from "./ui/notices.tsx";
import { restoreTheme } from "./ui/theme-button.tsx";

restoreTheme();
followOtherTabs();
createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <Notices>
      <App />
    </Notices>
  </StrictMode>,
);

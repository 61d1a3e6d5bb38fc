import { useEffect } from "react";

export function useTitle(title: string | null | undefined): void {
  useEffect(() => {
    document.title = title ? `${title} · Stet` : "Stet";
    return () => {
      document.title = "Stet";
    };
  }, [title]);
}

import { Download, ImageOff } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { useFileUrl } from "stet/react";
import { useControls } from "../session/context.ts";
import { Dialog } from "../ui/dialog.tsx";
import { DownloadButton } from "./download-button.tsx";

/** An image, whose height is fixed before it loads. It is fetched once seen, and opens at full size. */
export function Picture({ url, name }: { url: string; name: string }): ReactNode {
  const { client, id } = useControls();
  const frame = useRef<HTMLButtonElement>(null);
  const [isWanted, setWanted] = useState(false);
  const [isOpen, setOpen] = useState(false);
  const [isDamaged, setDamaged] = useState(false);
  const { url: src, error } = useFileUrl(client, id, isWanted ? url : null);

  useEffect(() => {
    if (isWanted) return;
    const sightings = new IntersectionObserver((entries) => {
      if (entries.some(({ isIntersecting }) => isIntersecting)) setWanted(true);
    });
    sightings.observe(frame.current as HTMLElement);
    return () => sightings.disconnect();
  }, [isWanted]);

  const image = src && !isDamaged && <img src={src} alt={name} onError={() => setDamaged(true)} />;
  const failure = (error || isDamaged) && (
    <span className="failure">
      <ImageOff /> {name} could not be {error ? "loaded. Press to try again." : "shown."}
    </span>
  );
  return (
    <>
      <button
        ref={frame}
        type="button"
        className="picture"
        aria-label={failure ? undefined : `Open ${name}`}
        // Unwanted again, it is seen again, and so fetched afresh.
        onClick={() => (error ? setWanted(false) : setOpen(true))}
      >
        {image || failure}
      </button>
      {isOpen && (
        <Dialog title={name} size="full" onClose={() => setOpen(false)}>
          <Zoomable>{image || failure}</Zoomable>
          <footer className="choices">
            <DownloadButton url={url} name={name}>
              <Download /> Download
            </DownloadButton>
          </footer>
        </Dialog>
      )}
    </>
  );
}

/** Fits the window, until a press shows it pixel for pixel. */
function Zoomable({ children }: { children: ReactNode }): ReactNode {
  const [isZoomed, setZoomed] = useState(false);
  return (
    <div className="zoomable">
      <button
        type="button"
        aria-label="Actual size"
        aria-pressed={isZoomed}
        onClick={() => setZoomed(!isZoomed)}
      >
        {children}
      </button>
    </div>
  );
}

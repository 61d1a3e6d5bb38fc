import { File as FileIcon, Image } from "lucide-react";
import type { ReactNode } from "react";
import { DownloadButton } from "./download-button.tsx";
import { Link } from "./link.tsx";
import { Picture } from "./picture.tsx";
import { safeUrl } from "./safe-url.ts";

interface Props {
  url: string;
  name?: string;
  mediaType: string;
}

const PICTURE_TYPE = /^image\/(png|jpeg|gif|webp)($|[;,])/i;

/**
 * Only an image that the session itself holds is drawn. Fetching any other would tell its host who
 * is reading, and whatever a prompt injection had put in the address, so it is a link.
 */
export function isPicture(mediaType: string, url?: string): boolean {
  if (url === undefined || isStored(url)) return PICTURE_TYPE.test(mediaType);
  return isInline(url) && PICTURE_TYPE.test(url.slice("data:".length, 32));
}

export function File({ url, name, mediaType }: Props): ReactNode {
  const isImage = mediaType.startsWith("image/");
  const label = name || (isImage ? "Image" : "File");
  if (isPicture(mediaType, url)) return <Picture url={url} name={label} />;
  const icon = isImage ? <Image /> : <FileIcon />;
  if (isStored(url) || isInline(url)) {
    return (
      <DownloadButton className="file" url={url} name={label} title={`Download ${label}`}>
        {icon} {label}
      </DownloadButton>
    );
  }
  return (
    <span className="file">
      {icon}
      <Link href={url}>{label}</Link>
      <span className="muted">{safeUrl(url)?.host}</span>
    </span>
  );
}

const isStored = (url: string): boolean => url.startsWith("stet-file:");
const isInline = (url: string): boolean => /^data:/i.test(url);

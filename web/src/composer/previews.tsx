import { File as FileIcon, X } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { useFileUrl } from "stet/react";
import { isPicture } from "../content/file.tsx";
import { useControls } from "../session/context.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { sizeOf } from "../wording.ts";
import { type Attachment, type FilePart, fileName } from "./attachments.ts";

interface Props {
  attachments: Attachment[];
  onRemove(attachment: Attachment): void;
}

export function Previews({ attachments, onRemove }: Props): ReactNode {
  if (attachments.length === 0) return null;
  return (
    <ul className="previews" aria-label="Attachments">
      {attachments.map((attachment) => (
        <li key={attachment.key}>
          <Preview file={attachment.file} />
          <IconButton
            icon={X}
            label={`Remove ${fileName(attachment.file)}`}
            onClick={() => onRemove(attachment)}
          />
        </li>
      ))}
    </ul>
  );
}

export function Preview({ file }: { file: FilePart | File }): ReactNode {
  if (file instanceof File && isPicture(file.type)) return <LocalImage file={file} />;
  if (!(file instanceof File) && isPicture(file.mediaType, file.url)) {
    return <SentImage part={file} />;
  }
  return (
    <span className="preview">
      <FileIcon />
      <span className="clip">{fileName(file)}</span>
      {file instanceof File && <span className="muted">{sizeOf(file.size)}</span>}
    </span>
  );
}

function LocalImage({ file }: { file: File }): ReactNode {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const local = URL.createObjectURL(file);
    setUrl(local);
    return () => URL.revokeObjectURL(local);
  }, [file]);
  return <img className="preview" src={url} alt={file.name} />;
}

/** One that came back from a withdrawn or refused message. */
function SentImage({ part }: { part: FilePart }): ReactNode {
  const { client, id } = useControls();
  return <img className="preview" src={useFileUrl(client, id, part).url} alt={fileName(part)} />;
}

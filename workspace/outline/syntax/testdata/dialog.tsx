import { memo, useState } from "react";

type Props = {
  title: string;
  onClose(): void;
};

/** A modal window. */
export default function Dialog({ title, onClose }: Props) {
  const [open, setOpen] = useState(true);

  // Closes, then tells the owner.
  function dismiss() {
    setOpen(false);
    onClose();
  }

  return open ? <div onClick={dismiss}>{title}</div> : null;
}

export const List = <T,>({ items }: { items: T[] }) => (
  <ul>{items.map((item) => <li>{String(item)}</li>)}</ul>
);

export const Badge = memo(({ title }: Props) => {
  return <span>{title}</span>;
});

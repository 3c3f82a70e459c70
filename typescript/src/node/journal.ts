/** A file of lines that is only ever added to, and that one run has to itself. */

import * as fs from "node:fs";
import { hostname } from "node:os";
import { concat } from "../protocol/bytes.js";

const BLOCK = 1 << 14;
const LINE_FEED = 10;

export class Journal {
  private readonly file: number;
  private readonly lock: string;

  /** `inUse` makes the error for a file that another run has open, from the path of its lock. */
  constructor(path: string, inUse: (lock: string) => Error) {
    this.file = fs.openSync(path, "a+");
    try {
      this.lock = `${fs.realpathSync(path)}.lock`;
      if (!take(this.lock)) throw inUse(this.lock);
    } catch (error) {
      fs.closeSync(this.file);
      throw error;
    }
  }

  /** The line that starts here, with its line feed. It is empty at the file's end. */
  lineAt(start: number): Uint8Array {
    const pieces: Uint8Array[] = [];
    for (let position = start; ; position += BLOCK) {
      const block = Buffer.allocUnsafe(BLOCK);
      const read = block.subarray(0, fs.readSync(this.file, block, { position }));
      const end = read.indexOf(LINE_FEED) + 1;
      pieces.push(end ? read.subarray(0, end) : read);
      if (end || read.length < BLOCK) return concat(pieces);
    }
  }

  append(text: string): void {
    fs.appendFileSync(this.file, text);
  }

  /** Waits until all that was added is on the disk. */
  sync(): void {
    fs.fsyncSync(this.file);
  }

  truncate(length: number): void {
    fs.truncateSync(this.lock.slice(0, -".lock".length), length); // Windows refuses this on a file opened to append
  }

  close(): void {
    fs.closeSync(this.file);
    fs.rmSync(this.lock, { force: true });
  }
}

/**
 * Node has no lock that the system lifts, so this one names its holder, and lapses when that process has ended.
 * The Python package takes it too.
 */
function take(lock: string): boolean {
  try {
    fs.writeFileSync(lock, `${process.pid} ${hostname()}`, { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  const [pid, host] = fs.readFileSync(lock, "utf8").split(" ");
  if (host !== hostname() || isHeld(lock, Number(pid))) return false;
  fs.rmSync(lock, { force: true });
  return take(lock);
}

function isHeld(lock: string, pid: number): boolean {
  // In a container, each run has the same id.
  if (pid === process.pid) return fs.statSync(lock).mtimeMs >= Date.now() - process.uptime() * 1000;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

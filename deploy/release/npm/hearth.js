#!/usr/bin/env node
// Runs the hearth binary from the package for this system, and ends as that does.
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const path = require("node:path");
const { isatty } = require("node:tty");
const { name, version, optionalDependencies } = require("./package.json");

function fail(message) {
  console.error(`hearth: ${message}`);
  process.exit(1);
}

function binary() {
  const system = `${process.platform}-${process.arch}`;
  const carrier = `${name}-${system}`;
  if (!(carrier in optionalDependencies)) {
    fail(`there is no binary for ${system}; build one from the source archive`);
  }
  const fix = `install ${carrier} ${version} beside ${name}`;
  let manifest;
  try {
    manifest = require.resolve(`${carrier}/package.json`);
  } catch {
    fail(`the package with the binary is missing; ${fix}, or install again without --omit=optional`);
  }
  const found = require(manifest).version;
  if (found !== version) {
    fail(`the binary is of version ${found}; ${fix}`);
  }
  return path.join(path.dirname(manifest), process.platform === "win32" ? "hearth.exe" : "hearth");
}

const file = binary();

// A terminal sends Ctrl+C to the binary too, and a second signal would cut its shutdown short.
const onTerminal = [0, 1, 2].some(isatty);
const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
for (const signal of signals) {
  process.on(signal, () => (signal === "SIGINT" && onTerminal) || child.kill(signal));
}

const child = spawn(file, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`${error.message}; install ${name} again`));
child.on("exit", (status, signal) => process.exit(status ?? 128 + constants.signals[signal]));

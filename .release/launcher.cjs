#!/usr/bin/env node
// Runs the program that npm installed for this platform, as one of this package's optional dependencies.
"use strict";

const { spawn } = require("node:child_process");
const { readFileSync } = require("node:fs");
const { constants } = require("node:os");
const { join } = require("node:path");

const args = process.argv.slice(2);

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`goosy-mcp: ${message}`);
  // 2 is "could not scan". An agent's host takes it for a refusal, and would never let its agent stop.
  process.exit(args[0] === "hook" ? 1 : 2);
}

/** @returns {string} */
function findProgram() {
  /** @type {{ name: string, optionalDependencies: Record<string, string> }} */
  const own = JSON.parse(readFileSync(join(__dirname, "package.json"), "utf8"));
  const platform = `${process.platform}-${process.arch}`;
  const name = `${own.name}-${platform}`;
  if (!(name in own.optionalDependencies)) {
    fail(`there is no build for ${platform}. Build it from source, with Cargo.`);
  }
  try {
    return require.resolve(`${name}/goosy-mcp${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(
      `${name} is missing. Install ${own.name} again, without --omit=optional. On Linux it needs glibc.`,
    );
  }
}

const child = spawn(findProgram(), args, { stdio: "inherit" });
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => {
  process.exit(signal ? 128 + constants.signals[signal] : code);
});
// A host stops its server by signalling the process that it started, which is this one.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => {
    // On Windows the console has told the child too, and `kill` would not let it clean up.
    if (process.platform !== "win32") child.kill(signal);
  });
}

// scenes.js SCENE: prints "ready" once the scene is set. It needs --allow-natives-syntax.
"use strict";
const fs = require("fs");
const [scene, argument] = process.argv.slice(2);
const intrinsic = name => new Function("f", `%${name}(f)`);
const sleep = ms => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const now = () => Number(process.hrtime.bigint());

// Two bytes to a character from here on: 線
function stop(waits) {
  if (!waits) return 0;
  Error.stackTraceLimit = 100;
  Error.prepareStackTrace = (_, calls) => calls.map(call =>
    [call.getFunctionName(), call.getFileName() || null, call.getLineNumber()]);
  fs.writeSync(1, `ready${JSON.stringify(new Error().stack)}\n`); sleep(100000);
}

function größe(waits) {
  const offset = waits ? 1 : 2;
  return offset +
    stop(waits);
}

class Cart {
  constructor(waits) {
    this.size = größe(waits);
  }

  static total(waits) {
    stop(false);
    return new Cart(waits).size + 1;
  }
}

function outer(waits) {
  let sum = 0;
  [1].forEach(function each() {
    sum += Cart.total(waits);
  });
  return sum;
}

function stopIn(tier) {
  intrinsic("NeverOptimizeFunction")(stop);
  const all = [größe, Cart, Cart.total, outer];
  all.forEach(intrinsic(tier === "baseline" ? "CompileBaseline" : "PrepareFunctionForOptimization"));
  for (let i = 0; tier !== "interpreter" && i < 50; i++) outer(i % 2 ? 0 : false);
  if (tier.startsWith("Optimize")) intrinsic(tier)(outer);
  outer(true);
}

function spin(ns) {
  const start = now();
  let sum = 0;
  while (now() - start < ns)
    for (let i = 0; i < 20000; i++) sum += i % 7; // SPINS
  return sum;
}

function heavy() { spin(3.1e6); }
function light() { spin(1.3e6); }
function waits() { sleep(2); }

function shares(seconds) {
  const spent = { heavy: 0, light: 0, waits: 0 };
  let all = 0;
  while (all < seconds * 1e9)
    for (const work of [heavy, light, waits]) {
      const start = now();
      work();
      const took = now() - start;
      spent[work.name] += took;
      all += took;
    }
  for (const name in spent) spent[name] /= all;
  fs.writeSync(2, JSON.stringify(spent) + "\n");
}

// Each function's name says who may call it: a_b_c is called by a_b alone, and is on that line.
const CHURN = `let kept = [];
function a_b_c(n) { kept[n % 5000] = { n, text: "x" + n }; return n; }
function a_b_d(item) { return item.size + 1; }
function a_b(n) { return a_b_c(n) + a_b_d(n < 2e4 ? { size: n } : n < 4e4 ? { size: 0.5 } : kept); }
function a_e(n) { return (function a_e_f() { return String(n > 5e4 ? [n] : n).length; })(); }
return function a() { let sum = 0; for (let n = 0; n < 6e4; n++) sum += a_b(n) + a_e(n); };`;

function churn() {
  fs.writeSync(1, "ready\n");
  for (let round = 0, end = now() + 1e11; now() < end; round++) {
    new Function(`${CHURN} // ${round}`)()();
    if (round % 8 === 0) gc();
  }
}

if (scene === "stop") stopIn(argument);
else if (scene === "shares") shares(Number(argument));
else if (scene === "churn") churn();
else fs.writeSync(1, "ready\n") && spin(1e11);

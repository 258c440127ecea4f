// outer stays in the interpreter, while middle and fib are compiled.
function fib(n) { // FIB
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

function middle() {
  return fib(27);
}

function boxes(n) {
  return [{ n }, { n: n + 1 }].length + String(n).length;
}

function busy() {
  for (let i = 0; i < 100000; i++) boxes(i);
}

function outer() {
  const end = Date.now() + 100000;
  middle();
  require("fs").writeSync(1, "ready\n");
  if (process.argv[2] === "blocks") {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, end - Date.now());
  }
  const work = process.argv[2] === "boxes" ? busy : middle;
  while (Date.now() < end) work();
}

outer();

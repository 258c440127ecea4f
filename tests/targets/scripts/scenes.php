<?php
// scenes.php SCENE: prints "ready" once the scene is set. Under FPM, the scene is the query.
namespace Shop;

function stop()
{
    $frames = debug_backtrace(); echo "ready", json_encode($frames, JSON_PARTIAL_OUTPUT_ON_ERROR), "\n"; flush(); sleep(100); // WAITS
}

function items()
{
    yield 1;
    yield stop();
}

class Cart
{
    public function größe()
    {
        foreach (items() as $item) {
        }
    }

    public static function total()
    {
        return array_map(function ($cart) {
            return $cart->größe();
        }, [new Cart()]);
    }
}

function spin($ns)
{
    for ($start = hrtime(true); hrtime(true) - $start < $ns;) {
        for ($i = 0, $sum = 0; $i < 3000; $i++) { // COUNTS
            $sum += $i % 7; // ADDS
        }
    }
}

function heavy() { spin(3.1e6); }
function light() { spin(1.3e6); }
function waits() { usleep(2000); }

function shares($seconds)
{
    $spent = ["heavy" => 0, "light" => 0, "waits" => 0];
    while (array_sum($spent) < $seconds * 1e9) {
        foreach ($spent as $name => $_) {
            $start = hrtime(true);
            ("Shop\\$name")();
            $spent[$name] += hrtime(true) - $start;
        }
    }
    fwrite(STDERR, json_encode(array_map(fn ($ns) => $ns / array_sum($spent), $spent)) . "\n");
}

$scene = $argv[1] ?? $_SERVER["QUERY_STRING"];
if ($scene == "shares") {
    shares($argv[2]);
} elseif ($scene == "fiber") {
    (new \Fiber(fn () => Cart::total()))->start();
} else {
    eval('\Shop\Cart::total();');
}

<?php
// Waits beneath a call whose arguments are of every kind.
class Cart
{
    public function hold($text, $count, $share, $flag, $nothing, $list, $cart, &$shared)
    {
        echo "ready\n";
        fgets(STDIN);
    }
}

$shared = "by reference";
(new Cart())->hold("SELECT 1 FROM carts", -3, 0.1, true, null, [1], new Cart(), $shared);

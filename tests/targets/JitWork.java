/** main -> outer -> fib, of which only the last two are compiled. */
public class JitWork {
    static long fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    static long outer(int n) {
        return fib(n) + 1;
    }

    public static void main(String[] arguments) {
        long end = System.currentTimeMillis() + 100_000;
        for (int i = 0; i < 50_000; i++) {
            outer(5);
        }
        System.out.println("ready");
        while (System.currentTimeMillis() < end) {
            outer(30);
        }
    }
}

// Scenes SCENE: prints "ready" once the scene is set. It compiles as Java 8.
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

public class Scenes {
    interface Work { void run() throws Exception; }

    static volatile long sink;
    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();

    static void start(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (Exception error) {
                throw new RuntimeException(error);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void parkIf(boolean parks) {
        while (parks)
            LockSupport.park();
    }

    static long inner(boolean parks) {
        parkIf(parks);
        return sink;
    }

    static long middle(boolean parks) {
        return inner(parks) + 1;
    }

    static long outer(boolean parks, int depth) {
        if (depth > 0)
            return outer(parks, depth - 1) + 1;
        return middle(parks) + 2;
    }

    static class Shape { long area(boolean parks) { return outer(parks, 1); } }
    static class Square extends Shape { long area(boolean parks) { return 4; } }

    static long measure(Shape shape, boolean parks) {
        return shape.area(parks) + 1;
    }

    public static void reflected() throws Exception {
        synchronized (monitor) {
            monitor.wait();
        }
    }

    static void blocked() throws Exception {
        start("interpreted-with-a-long-name", () -> Thread.sleep(100000));
        start("größe-線程", () -> Scenes.class.getMethod("reflected").invoke(null));
        start("reader", () -> System.in.read());
        CountDownLatch warm = new CountDownLatch(1);
        start("compiled", () -> {
            for (int i = 0; ; i++) {
                if (i == 200000)
                    warm.countDown();
                sink = measure(new Shape(), i == 200000);
            }
        });
        warm.await();
        Thread.sleep(100);
        // A second class undoes the code in which that thread is parked.
        Class.forName("Scenes$Square");
    }

    static synchronized void audit() throws Exception {
        Thread.sleep(20); // HOLDS_MONITOR
    }

    static void guarded() throws Exception {
        lock.lock();
        Thread.sleep(20); // HOLDS_LOCK
        lock.unlock();
    }

    static void deadlock() {
        CountDownLatch both = new CountDownLatch(2);
        start("first", () -> {
            synchronized (monitor) {
                both.countDown();
                both.await();
                lock.lock();
            }
        });
        start("second", () -> {
            lock.lock();
            both.countDown();
            both.await();
            synchronized (monitor) {
                sink++;
            }
        });
    }

    static long spin(long nanoseconds) {
        long start = System.nanoTime(), now;
        do {
            for (int i = 0; i < 1000; i++)
                sink += i;
        } while ((now = System.nanoTime()) - start < nanoseconds);
        return now - start;
    }

    static long heavy() { return spin(3100000); }
    static long light() { return spin(1300000); }

    static long waits() throws Exception {
        long start = System.nanoTime();
        Thread.sleep(2);
        return System.nanoTime() - start;
    }

    static void shares(double seconds) throws Exception {
        long heavy = 0, light = 0, waits = 0;
        while (heavy + light + waits < seconds * 1e9) {
            heavy += heavy();
            light += light();
            waits += waits();
        }
        double all = heavy + light + waits;
        System.err.println("{\"heavy\": " + heavy / all + ", \"light\": " + light / all
                           + ", \"waits\": " + waits / all + "}");
    }

    // Each function's name says who may call it: a_b_c is called by a_b alone.
    public static class Churn implements Runnable {
        static Object kept;
        static int turn;
        static long a_b_c(int n) { kept = new int[n % 500]; return n; }
        static long a_b_d(Object item) { return item.hashCode(); }
        static long a_b(int n) { return a_b_c(n) + a_b_d(n < 40000 ? "" : n < 70000 ? n : kept); }
        static long a_e_f(int n) { return String.valueOf(n).length(); }
        static long a_e(int n) { return n > 90000 ? -a_e_f(n) : a_e_f(n); }
        static void a() {
            for (int n = 0; n < 100000; n++)
                turn += a_b(n) + a_e(n);
        }
        public void run() { a(); }
    }

    // Its classes are loaded, compiled, undone and unloaded again and again.
    static void churn() throws Exception {
        URL[] here = { Scenes.class.getProtectionDomain().getCodeSource().getLocation() };
        for (int round = 0; ; round++) {
            try (URLClassLoader loader = new URLClassLoader(here, null)) {
                ((Runnable) loader.loadClass("Scenes$Churn").getConstructor().newInstance()).run();
            }
            if (round % 8 == 0)
                System.gc();
        }
    }

    static void copies() throws Exception {
        FileChannel file = FileChannel.open(Paths.get(System.getProperty("file")));
        ByteBuffer mapped = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size());
        for (byte[] copy = new byte[mapped.capacity()]; ; )
            mapped.duplicate().get(copy);
    }

    static void virtual() throws Exception {
        ExecutorService threads = (ExecutorService) Executors.class
            .getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        threads.submit(() -> heavy()).get();
        threads.submit(() -> parkIf(true));
    }

    public static void main(String[] arguments) throws Exception {
        switch (arguments[0]) {
        case "blocked": blocked(); break;
        case "deadlock": deadlock(); break;
        case "everything": deadlock(); blocked(); break;
        case "churn": start("churn", Scenes::churn); break;
        case "copies": start("copies", Scenes::copies); break;
        case "virtual": virtual(); break;
        case "busy": start("busy", () -> spin(Long.MAX_VALUE)); break;
        case "shares": shares(Double.parseDouble(arguments[1])); return;
        default:
            for (int i = 0; i < 4; i++)
                start("worker-" + i, () -> {
                    while (true)
                        if (arguments[0].equals("monitor"))
                            audit();
                        else
                            guarded();
                });
        }
        Thread.sleep(100);
        System.out.println("ready");
        Thread.sleep(100000);
    }
}

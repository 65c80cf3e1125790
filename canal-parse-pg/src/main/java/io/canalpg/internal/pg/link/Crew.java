package io.canalpg.internal.pg.link;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Threads that each talk through a dialer, and that end together. Started and closed by one thread. */
public final class Crew implements AutoCloseable {
    /** Runs until it is done, or interrupted. */
    public interface Task {
        void run() throws InterruptedException;
    }

    private final List<Thread> threads = new ArrayList<>();
    private final List<Dialer> dialers = new ArrayList<>();
    private volatile @Nullable RuntimeException objection;

    public void start(String name, Dialer dialer, Task task) {
        Thread thread = new Thread(() -> run(name, task), name);
        threads.add(thread);
        dialers.add(dialer);
        thread.start();
    }

    private void run(String name, Task task) {
        try {
            task.run();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (RuntimeException e) {
            objection = e;
        } catch (Error e) {
            objection = new IllegalStateException("thread " + name + " has died", e);
        }
    }

    /** Throws what has ended one of the threads, if anything has. */
    public void rethrow() {
        RuntimeException thrown = objection;
        if (thrown != null) {
            throw thrown;
        }
    }

    @Override
    public void close() {
        threads.forEach(Thread::interrupt);
        dialers.forEach(Dialer::close);
        try {
            for (Thread thread : threads) {
                thread.join();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}

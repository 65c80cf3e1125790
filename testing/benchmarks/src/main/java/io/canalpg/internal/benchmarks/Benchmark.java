package io.canalpg.internal.benchmarks;

import io.canalpg.internal.fixtures.Postgres;
import io.canalpg.internal.fixtures.ZooKeeperServer;
import java.nio.file.Path;
import java.util.List;

/** Arguments: the checkout, then optionally the suite ({@code speed} or {@code cluster}), the rows and the rounds. */
public final class Benchmark {
    private Benchmark() {}

    public static void main(String[] arguments) throws Exception {
        Path checkout = Path.of(arguments[0]);
        String suite = arguments.length > 1 ? arguments[1] : "speed";
        if (!List.of("speed", "cluster").contains(suite)) {
            System.err.println("Usage: testing/benchmark.sh [speed|cluster [ROWS [ROUNDS]]]");
            System.exit(2);
        }
        long rows = arguments.length > 2 ? Long.parseLong(arguments[2]) : 2_000_000;
        int rounds = arguments.length > 3 ? Integer.parseInt(arguments[3]) : 3;
        Contender withFiles = new CanalPg("Canal PG to canal.client 1.1.8", checkout, "");

        try (Postgres postgres = Postgres.launch("max_wal_size = 4GB", "autovacuum = off")) {
            Backlog backlog = Backlog.narrow(postgres.newDatabase(), rows / 1000);
            System.out.printf(
                    "narrow: %,d rows, PostgreSQL %s, %d cores%n",
                    backlog.rows(),
                    backlog.database().value("SHOW server_version"),
                    Runtime.getRuntime().availableProcessors());
            Race race = new Race(backlog, rounds);
            if (suite.equals("speed")) {
                race.run(withFiles, new RecvLogical());
                return;
            }
            try (ZooKeeperServer zooKeeper = new ZooKeeperServer()) {
                race.run(new CanalPg("The same with cursors in ZooKeeper", checkout, zooKeeper.address()), withFiles);
                System.out.println("from losing the active server to the next row at our client:");
                new Takeovers(checkout, postgres.newDatabase(), zooKeeper).run(rounds);
            }
        }
    }
}

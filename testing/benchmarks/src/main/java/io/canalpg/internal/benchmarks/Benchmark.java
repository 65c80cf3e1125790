package io.canalpg.internal.benchmarks;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.fixtures.Postgres;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Has the contenders drain one backlog in turns, and compares their medians. Arguments: checkout, rows, rounds. */
public final class Benchmark {
    private Benchmark() {}

    public static void main(String[] arguments) throws IOException, InterruptedException, SQLException {
        long rows = arguments.length > 1 ? Long.parseLong(arguments[1]) : 2_000_000;
        int rounds = arguments.length > 2 ? Integer.parseInt(arguments[2]) : 3;
        Contender ours = new CanalPg(Path.of(arguments[0]));
        Contender peer = new RecvLogical();
        Map<Contender, List<Double>> rates = Map.of(ours, new ArrayList<>(), peer, new ArrayList<>());

        try (Postgres postgres = Postgres.launch("max_wal_size = 4GB", "autovacuum = off")) {
            Backlog backlog = Backlog.narrow(postgres.newDatabase(), rows / 1000);
            System.out.printf(
                    "narrow: %,d rows, PostgreSQL %s, %d cores%n",
                    backlog.rows(),
                    backlog.database().value("SHOW server_version"),
                    Runtime.getRuntime().availableProcessors());
            int slots = 0;
            for (int round = 1; round <= rounds; round++) {
                for (Contender contender : List.of(peer, ours)) {
                    String slot = "copy_" + slots++;
                    backlog.copySlot(slot);
                    double rate = backlog.rows()
                            * 1e9
                            / (double) contender.drain(backlog, slot).toNanos();
                    requireNonNull(rates.get(contender)).add(rate);
                    System.out.printf("  round %d  %-32s %,10.0f rows/s%n", round, contender.name(), rate);
                }
            }
        }
        double ourRate = median(requireNonNull(rates.get(ours)));
        double peerRate = median(requireNonNull(rates.get(peer)));
        System.out.printf(
                "medians: %,.0f against %,.0f rows/s, %.2f times pg_recvlogical%n",
                ourRate, peerRate, ourRate / peerRate);
    }

    private static double median(List<Double> values) {
        List<Double> sorted = values.stream().sorted().toList();
        return (sorted.get(sorted.size() / 2) + sorted.get((sorted.size() - 1) / 2)) / 2;
    }
}

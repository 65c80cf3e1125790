package io.canalpg.internal.benchmarks;

import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** Has two contenders drain one backlog in turns, and compares their medians. */
record Race(Backlog backlog, int rounds) {
    void run(Contender ours, Contender peer) throws IOException, InterruptedException, SQLException {
        List<Double> ourRates = new ArrayList<>();
        List<Double> peerRates = new ArrayList<>();
        for (int round = 1; round <= rounds; round++) {
            peerRates.add(rate(peer, "peer_" + round));
            ourRates.add(rate(ours, "ours_" + round));
        }
        double ourRate = median(ourRates);
        double peerRate = median(peerRates);
        System.out.printf(
                "medians: %,.0f against %,.0f rows/s, a ratio of %.2f%n", ourRate, peerRate, ourRate / peerRate);
    }

    private double rate(Contender contender, String slot) throws IOException, InterruptedException, SQLException {
        backlog.copySlot(slot);
        double rate =
                backlog.rows() * 1e9 / (double) contender.drain(backlog, slot).toNanos();
        System.out.printf("  %-40s %,10.0f rows/s%n", contender.name(), rate);
        return rate;
    }

    private static double median(List<Double> values) {
        List<Double> sorted = values.stream().sorted().toList();
        return (sorted.get(sorted.size() / 2) + sorted.get((sorted.size() - 1) / 2)) / 2;
    }
}

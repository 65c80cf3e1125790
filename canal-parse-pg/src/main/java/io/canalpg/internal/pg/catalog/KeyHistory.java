package io.canalpg.internal.pg.catalog;

import io.canalpg.internal.protocol.Lsn;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * The primary key of each captured table over time. Under REPLICA IDENTITY FULL the stream does not carry it, and
 * today's catalog may not be asked about yesterday's rows.
 *
 * <p>A key applies to the commits after the point at which we saw it. It is durable before it is used, so a replay
 * marks the same columns. The capture thread reads and the watch thread records, under this object's lock.
 */
public final class KeyHistory {
    /** The stored form. An empty {@code columns} means no key, or no table. */
    public record Version(long table, Lsn from, List<String> columns) {}

    private final Consumer<List<Version>> save;

    /** Oldest first. */
    private Map<Long, List<Version>> byTable;

    private Lsn furthestRead = Lsn.ZERO;

    public KeyHistory(List<Version> saved, Consumer<List<Version>> save) {
        this.byTable = index(saved);
        this.save = save;
    }

    public synchronized List<String> at(int tableOid, Lsn commitLsn) {
        furthestRead = furthestRead.max(commitLsn);
        List<String> columns = List.of();
        for (Version version : byTable.getOrDefault(Integer.toUnsignedLong(tableOid), List.of())) {
            if (commitLsn.isAfter(version.from())) {
                columns = version.columns();
            }
        }
        return columns;
    }

    /** Records the keys as seen at {@code now}, and forgets those that no replay from {@code checkpoint} needs. */
    public synchronized void record(List<CatalogTable> tables, Lsn now, Lsn checkpoint) {
        Map<Long, List<String>> seen = new TreeMap<>();
        byTable.keySet().forEach(oid -> seen.put(oid, List.of()));
        tables.forEach(table -> seen.put(Integer.toUnsignedLong(table.oid()), table.primaryKey()));
        List<Version> kept = new ArrayList<>();
        seen.forEach((oid, columns) -> {
            List<Version> versions = new ArrayList<>(byTable.getOrDefault(oid, List.of()));
            List<String> latest = versions.isEmpty()
                    ? List.of()
                    : versions.get(versions.size() - 1).columns();
            if (!columns.equals(latest)) {
                versions.add(new Version(oid, now.max(furthestRead), columns));
            }
            while (!versions.isEmpty() && isObsolete(versions, checkpoint)) {
                versions.remove(0);
            }
            kept.addAll(versions);
        });
        Map<Long, List<Version>> updated = index(kept);
        if (!updated.equals(byTable)) {
            save.accept(kept);
            byTable = updated;
        }
    }

    /** Whether the oldest of a table's versions says nothing, or was replaced before the checkpoint. */
    private static boolean isObsolete(List<Version> versions, Lsn checkpoint) {
        return versions.get(0).columns().isEmpty()
                || (versions.size() > 1 && checkpoint.isAfter(versions.get(1).from()));
    }

    private static Map<Long, List<Version>> index(List<Version> versions) {
        return versions.stream().collect(Collectors.groupingBy(Version::table));
    }
}

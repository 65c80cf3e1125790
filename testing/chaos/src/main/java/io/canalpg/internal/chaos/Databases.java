package io.canalpg.internal.chaos;

import static java.util.Objects.requireNonNull;

import io.canalpg.internal.fixtures.Bank;
import io.canalpg.internal.fixtures.Database;
import io.canalpg.internal.fixtures.Postgres;
import io.canalpg.internal.fixtures.PostgresBinaries;
import io.canalpg.internal.fixtures.TcpProxy;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The source: a primary and perhaps a standby, each behind a link whose address outlasts it. Owned by the campaign's thread. */
final class Databases implements AutoCloseable {
    /** Long enough for several commits, which a daemon that held nothing back would deliver. */
    private static final Duration STANDBY_LAG = Duration.ofMillis(500);

    /** The first leads to the primary. */
    final List<TcpProxy> links = new ArrayList<>();

    private final TcpProxy replication;
    private volatile Postgres primary;
    private @Nullable Postgres standby;

    Databases(Setup setup) throws IOException, InterruptedException, SQLException {
        Path binaries = setup.plugin().equals("decoderbufs")
                ? PostgresBinaries.ofSystem(PostgresBinaries.DECODERBUFS)
                        .orElseThrow(() -> new IOException("this seed needs Debian's postgresql-15-decoderbufs"))
                : PostgresBinaries.ofVersion(setup.version());
        primary = Postgres.launch(
                        binaries,
                        Stream.concat(
                                        Postgres.FOR_FAILOVER.stream(),
                                        Stream.of(
                                                "logical_decoding_work_mem = 64kB",
                                                "wal_sender_timeout = 5s",
                                                "authentication_timeout = 10s",
                                                "deadlock_timeout = 100ms"))
                                .toArray(String[]::new))
                .allowDecoderbufs();
        current().execute(Bank.TABLES, "CREATE TABLE marker (id uuid PRIMARY KEY)");
        links.add(new TcpProxy(primary.port()));
        replication = new TcpProxy(primary.port());
        if (setup.standby()) {
            standby = newStandby();
            links.add(new TcpProxy(standby.port()));
        }
    }

    Postgres primary() {
        return primary;
    }

    /** For any thread. */
    Database current() {
        return primary.database("postgres");
    }

    List<String> instanceProperties() {
        return Stream.concat(
                        current().at(links.get(0).port()).instanceProperties().stream(),
                        links.stream().skip(1).map(link -> "canal.instance.standby.address = 127.0.0.1:" + link.port()))
                .toList();
    }

    /** The old primary crashes with commits that the standby lacks, and never comes back. */
    void failOver() throws IOException, InterruptedException {
        replication.stall();
        Thread.sleep(STANDBY_LAG.toMillis());
        primary.close();
        replication.cut();
        primary = requireNonNull(standby);
        standby = null;
        primary.promote();
        Collections.reverse(links);
    }

    void replaceStandby() throws IOException, InterruptedException, SQLException {
        standby = newStandby();
        links.get(1).moveTo(standby.port());
    }

    private Postgres newStandby() throws IOException, InterruptedException, SQLException {
        Postgres follower = primary.newStandby();
        replication.moveTo(primary.port());
        follower.followThrough(replication);
        return follower;
    }

    @Override
    public void close() throws IOException {
        for (TcpProxy link : links) {
            link.close();
        }
        replication.close();
        primary.close();
        if (standby != null) {
            standby.close();
        }
    }
}

package io.canalpg.internal.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import io.canalpg.internal.fixtures.Database;
import io.canalpg.internal.fixtures.Postgres;
import java.util.List;
import org.junit.jupiter.api.Test;

class CrashIT extends Product {
    @Test
    void theReplayEqualsTheTablesAfterKillsAndRestarts() throws Exception {
        // The source keeps fsync on: a crash must not undo what it has sent.
        try (Postgres server = Postgres.launch("fsync = on")) {
            Database source = server.newDatabase();
            source.execute(Writers.TABLES);
            // A ring that the larger transactions do not fit in.
            daemon.capture(source, "canal.instance.memory.buffer.size = 128");
            daemon.configure("canal.properties", List.of("canal.file.flush.period = 100"));
            daemon.start();

            try (Replica replica = new Replica(db, daemon.address())) {
                Writers writers = new Writers(source, 4);
                try (writers) {
                    for (int round = 0; round < 6; round++) {
                        replica.awaitProgress();
                        daemon.kill();
                        daemon.start();
                        replica.awaitProgress();
                        replica.killAndRestartReplayer();
                        if (round % 3 == 1) {
                            replica.awaitProgress();
                            server.stop(round == 1 ? "fast" : "immediate");
                            server.start();
                        }
                    }
                }
                replica.requireEqualTo(source);
                assertThat(source.holds("(SELECT count(*) FROM journal) > 10000"))
                        .isTrue();
            }
        }
    }
}

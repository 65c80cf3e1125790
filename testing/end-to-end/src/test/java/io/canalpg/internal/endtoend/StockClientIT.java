package io.canalpg.internal.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import io.canalpg.internal.fixtures.StockClient;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StockClientIT extends Product {
    @ParameterizedTest
    @ValueSource(strings = {"1.1.8", "1.1.4"})
    void receivesRollsBackAndAcknowledges(String version) throws Exception {
        requireLogin();
        set("canal.instance.memory.batch.mode = ITEMSIZE");
        db.execute("CREATE TABLE other (id int PRIMARY KEY)");
        daemon.start();
        try (StockClient client = new StockClient(CHECKOUT, version)) {
            String connect = "connect " + daemon.port() + " example canal ";
            assertThat(client.call(connect + "wrong"))
                    .singleElement()
                    .asString()
                    .contains("LOGIN_FAILED");
            assertThat(client.call(connect + "secret")).isEmpty();
            assertThat(client.call("subscribe public\\.t")).isEmpty();
            assertThat(client.call("get 10 -1")).containsExactly("-1");
            assertThat(client.call("get 10 50")).containsExactly("-1");
            client.call("ack -1");

            db.execute(
                    "INSERT INTO other VALUES (1)",
                    "INSERT INTO t VALUES (1, '你好'); UPDATE t SET v = NULL; DELETE FROM t; TRUNCATE t");
            List<String> expected = List.of(
                    "TRANSACTIONBEGIN",
                    "PGSQL INSERT public.t [] [id=1, v=你好]",
                    "PGSQL UPDATE public.t [id=1] [id=1, v=NULL]",
                    "PGSQL DELETE public.t [id=1] []",
                    "PGSQL TRUNCATE public.t TRUNCATE TABLE \"public\".\"t\"",
                    "TRANSACTIONEND");
            String rolledBack = expect(client, expected);
            client.call("rollback " + rolledBack);
            expect(client, expected);
            client.call("rollback");
            expect(client, expected);
            client.call("disconnect");

            client.call(connect + "secret");
            client.call("ack " + rolledBack);
            client.call("ack " + expect(client, expected));
            client.call("rollback");
            assertThat(client.call("get 10 -1")).containsExactly("-1");
            assertThat(client.call("unsubscribe")).isEmpty();
            assertThat(client.call("get 10 -1")).singleElement().asString().contains("NOT_SUBSCRIBED");
        }
    }

    @Test
    void aNameAfterTheDestinationIsASubscriberOfItsOwn() throws Exception {
        set("canal.instance.memory.batch.mode = ITEMSIZE", "canal.instance.subscribers = first, second");
        daemon.start();
        db.execute("INSERT INTO t VALUES (1, 'a')");
        try (StockClient client = new StockClient(CHECKOUT, "1.1.8")) {
            for (String name : List.of("first", "second")) {
                client.call("connect " + daemon.port() + " example@" + name);
                client.call("subscribe");
                client.call("ack "
                        + expect(
                                client,
                                List.of("TRANSACTIONBEGIN", "PGSQL INSERT public.t [] [id=1, v=a]", "TRANSACTIONEND")));
            }
        }
    }

    /** Waits for a full batch of exactly these entries, and returns its id. */
    private static String expect(StockClient client, List<String> entries) throws IOException {
        List<String> answer = client.call("get " + entries.size() + " 50000");
        assertThat(answer.subList(1, answer.size())).isEqualTo(entries);
        return answer.get(0);
    }
}

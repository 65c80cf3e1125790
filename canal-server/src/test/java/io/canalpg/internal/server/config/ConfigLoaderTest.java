package io.canalpg.internal.server.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.canalpg.internal.pg.SourceSettings;
import io.canalpg.internal.pg.link.CatalogNames;
import io.canalpg.internal.pg.link.Endpoint;
import io.canalpg.internal.protocol.Address;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.Advertised;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConfigLoaderTest {
    private static final String INSTANCE = """
            canal.instance.master.address = db:5433
            canal.instance.defaultDatabaseName = shop
            canal.instance.dbUsername = canal
            """;

    @TempDir
    private Path home;

    private final Properties overrides = new Properties();

    @Test
    void theShippedFilesLoadWithoutAWarning() {
        ServerConfig config = ConfigLoader.load(Path.of("../conf"), overrides);

        assertThat(config.warnings()).isEmpty();
        assertThat(config.bind()).isEqualTo(new InetSocketAddress("127.0.0.1", 11111));
        assertThat(config.destinations()).singleElement().satisfies(destination -> {
            assertThat(destination.source().slot()).isEqualTo("canal_example");
            assertThat(destination.ringBytes()).isEqualTo(16 << 20);
        });
    }

    @Test
    void jvmPropertiesOverrideTheInstanceWhichOverridesTheServer() throws Exception {
        write(
                "canal.properties",
                "canal.instance.dbUsername = x\ncanal.instance.dbPassword = 密码 \ncanal.instance.pg.sslmode = allow");
        write("My-Shop/instance.properties", "\uFEFF" + INSTANCE + "canal.instance.pg.sslmode = disable");
        overrides.setProperty("canal.instance.pg.sslmode", "REQUIRE");

        SourceSettings source = load().destinations().get(0).source();
        assertThat(source.endpoint())
                .isEqualTo(new Endpoint(
                        new Address("db", 5433),
                        "shop",
                        "canal",
                        "密码",
                        "require",
                        Duration.ofSeconds(30),
                        null,
                        CatalogNames.PG));
        assertThat(source.slot()).isEqualTo("canal_my_shop");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "canal.instance.master.address = jdbc:postgresql://db | \"jdbc:postgresql://db\" is wrong | = 127.0.0.1:5432",
                "canal.instance.master.address = db:99999 | \"db:99999\" is wrong | = 127.0.0.1:5432",
                "canal.instance.memory.buffer.size = 1000 | \"1000\" is wrong: it is not a power of two | = 16384",
                "canal.instance.pg.walWarningSize = lots | \"lots\" is wrong | = 512MB",
                "canal.instance.pg.slot = My-Slot | \"My-Slot\" is wrong | = canal_orders",
                "canal.instance.pg.plugin = wal2json | \"wal2json\" is wrong | = pgoutput",
                "canal.instance.filter.regex = a.( | \"a.(\" is wrong: missing closing ) | = public",
                "canal.instance.filter.field = users | \"users\" is wrong | = public.users:id/name",
                "canal.instance.name = ../up | \"../up\" is wrong | = orders",
                "canal.instance.master.position = 4 | \"4\" cannot be honoured | canal.instance.pg.slot"
            })
    void aWrongValueIsQuotedBesideARightOne(String line, String problem, String hint) throws Exception {
        write("instance.properties", INSTANCE + line);

        assertThatThrownBy(this::load)
                .isInstanceOf(Failure.class)
                .message()
                .startsWith("BAD_SETTING: " + home.resolve("conf/instance.properties"))
                .containsSubsequence(problem, "Hint", hint);
    }

    @Test
    void aSecretIsNotQuoted() throws Exception {
        write("canal.properties", "canal.user = canal\ncanal.passwd = hunter2");

        assertThatThrownBy(this::load)
                .hasMessageContaining("canal.passwd is wrong")
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void theNetworkNeedsALoginOrExplicitConsent() throws Exception {
        write("instance.properties", INSTANCE);
        write("canal.properties", "canal.ip =");
        assertThatThrownBy(this::load).hasMessageContaining("canal.allowAnonymous");

        overrides.setProperty("canal.allowAnonymous", "true");
        assertThat(load().bind().getAddress().isAnyLocalAddress()).isTrue();
        assertThat(InetAddress.getByName(Advertised.of(load()).host()).isAnyLocalAddress())
                .isFalse();
        overrides.setProperty("canal.register.ip", "cdc.example");
        assertThat(Advertised.of(load())).hasToString("cdc.example:11111");
    }

    @Test
    void twoDestinationsCannotShareASlot() throws Exception {
        write("a-b/instance.properties", INSTANCE);
        write("a_b/instance.properties", INSTANCE);

        assertThatThrownBy(this::load).hasMessageContaining("would both read slot \"canal_a_b\"");
    }

    @Test
    void aKeyWithoutEffectIsWarnedOf() throws Exception {
        write("instance.properties", INSTANCE + "canal.instance.filter.regx = a\ncanal.port = 1");

        assertThat(load().warnings()).singleElement().asString().contains("canal.instance.filter.regx, canal.port");
    }

    private ServerConfig load() {
        return ConfigLoader.load(home.resolve("conf"), overrides);
    }

    private void write(String file, String text) throws IOException {
        Path path = home.resolve("conf").resolve(file);
        Files.createDirectories(path.getParent());
        Files.writeString(path, text);
    }
}

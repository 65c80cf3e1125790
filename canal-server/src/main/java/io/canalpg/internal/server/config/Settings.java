package io.canalpg.internal.server.config;

import io.canalpg.internal.pg.DdlMode;
import io.canalpg.internal.pg.Decoding;
import io.canalpg.internal.pg.Plugin;
import io.canalpg.internal.pg.decoderbufs.Dialect;
import io.canalpg.internal.pg.link.CatalogNames;
import io.canalpg.internal.protocol.Address;
import io.canalpg.internal.protocol.ZooKeeperLayout;
import io.canalpg.internal.server.filter.ColumnLists;
import io.canalpg.internal.server.filter.TablePatterns;
import java.net.InetAddress;
import java.nio.charset.Charset;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Every setting. This table alone gives parsing, validation and the reference page. */
final class Settings {
    private static final List<Setting<?>> DECLARED = new ArrayList<>();

    static final Setting<InetAddress> IP = declare(
            "canal.ip",
            "127.0.0.1",
            "10.0.0.5",
            Values::bindAddress,
            "The address to listen on; blank for every interface. Any but a loopback address needs a login, or `canal.allowAnonymous`.");
    static final Setting<String> REGISTER_IP = declare(
            "canal.register.ip",
            "",
            "10.0.0.5",
            Values.matching("[\\w.-]*", "an IPv4 address or a host name"),
            "The address to advertise. Blank means `canal.ip`, or one of this machine's addresses when that is blank too.");
    static final Setting<Integer> PORT =
            declare("canal.port", "11111", "11111", Values.integer(1, 65535), "The port for clients.");
    static final Setting<String> USER =
            declare("canal.user", "", "canal", Values::text, "The name that clients log in with. Blank admits anyone.");
    static final Setting<String> PASSWORD_HASH = declare(
            "canal.passwd",
            "",
            "14e65567abdb5135d0cfd9a70b3032c179a49ee7",
            Values.matching("(\\p{XDigit}{40})?", "the 40 hex digits of SHA1(SHA1(password))"),
            "SHA1(SHA1(password)) in hex, for `canal.user`.");
    static final Setting<Boolean> ALLOW_ANONYMOUS =
            declare("canal.allowAnonymous", "false", "true", Values::bool, "Listen on the network without a login.");
    static final Setting<List<String>> DESTINATIONS = declare(
            "canal.destinations",
            "",
            "example,orders",
            Values.listOf(Values::name),
            "The destinations to run. Blank runs all that have a file.");
    static final Setting<String> DATA_DIR = declare(
            "canal.file.data.dir",
            "data",
            "/var/lib/canal-pg",
            Values::nonBlank,
            "Where cursors and checkpoints are kept. A relative path starts beside the `conf` folder.");
    static final Setting<Duration> FLUSH_PERIOD = declare(
            "canal.file.flush.period",
            "1000",
            "1000",
            Values.duration("ms", Duration.ofMillis(10)),
            "How often cursors are saved, in ms. A crash repeats what was acknowledged since.");

    static final Setting<Optional<ZooKeeperLayout>> ZK_SERVERS = declare(
            "canal.zkServers",
            "",
            "zk1:2181,zk2:2181/canal",
            text -> text.isEmpty() ? Optional.empty() : Optional.of(ZooKeeperLayout.parse(text)),
            "ZooKeeper's servers, and optionally a chroot. Makes this server one of a [cluster](cluster.md).");
    static final Setting<Duration> ZK_SESSION = declare(
            "canal.zookeeper.sessionTimeout",
            "10000",
            "10000",
            Values.duration("ms", Duration.ofSeconds(1)),
            "How long a silent server keeps its destinations, in ms.");
    static final Setting<Duration> ZK_FLUSH_PERIOD = declare(
            "canal.zookeeper.flush.period",
            "1000",
            "1000",
            Values.duration("ms", Duration.ofMillis(10)),
            "As `canal.file.flush.period`, in a cluster.");
    static final Setting<String> ZK_DIGEST = declare(
            "canal.zookeeper.digest",
            "",
            "canal:secret",
            Values.matching("([^:]+:.+)?", "user:password"),
            "The login for ZooKeeper, as `user:password`. Nodes are then made with ACLs.");

    static final Setting<Boolean> LAZY = declare(
            "canal.instance.global.lazy",
            "false",
            "true",
            Values::bool,
            "Make no slot until the first client subscribes. Once it has one, a destination always runs.");
    static final Setting<String> NAME = declare(
            "canal.instance.name",
            "example",
            "orders",
            Values::name,
            "The name of the destination in `conf/instance.properties`. Any other is named by its folder.");
    static final Setting<Address> ADDRESS = declare(
            "canal.instance.master.address",
            null,
            "127.0.0.1:5432",
            text -> Address.parse(text, 5432),
            "The primary, as `host`, `host:port` or `[ipv6]:port`.");
    static final Setting<String> DATABASE =
            declare("canal.instance.defaultDatabaseName", null, "shop", Values::nonBlank, "The database to capture.");
    static final Setting<String> DB_USER =
            declare("canal.instance.dbUsername", null, "canal", Values::nonBlank, "A role with LOGIN and REPLICATION.");
    static final Setting<String> DB_PASSWORD =
            declare("canal.instance.dbPassword", "", "secret", Values::text, "Its password.");
    static final Setting<String> SSL_MODE = declare(
            "canal.instance.pg.sslmode",
            "prefer",
            "require",
            Values.oneOf("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
            "`disable`, `allow`, `prefer`, `require`, `verify-ca` or `verify-full`, as in pgjdbc.");
    static final Setting<Duration> SO_TIMEOUT = declare(
            "canal.instance.network.soTimeout",
            "30",
            "30",
            Values.duration("s", Duration.ofSeconds(1)),
            "Seconds of silence after which the link to PostgreSQL counts as dead, on both sides.");
    static final Setting<Plugin.Name> PLUGIN = declare(
            "canal.instance.pg.plugin",
            "pgoutput",
            "pgoutput",
            Values.constantOf(Plugin.Name.class),
            "The output plugin: `pgoutput` or [`decoderbufs`](decoderbufs.md).");
    static final Setting<Dialect> DIALECT = declare(
            "canal.instance.pg.dialect",
            "auto",
            "kingbase",
            Values.constantOf(Dialect.class),
            "How decoderbufs numbers its fields: `auto`, `postgresql` or `kingbase`.");
    static final Setting<CatalogNames> CATALOG_NAMES = declare(
            "canal.instance.pg.catalogNames",
            "auto",
            "sys",
            Values.constantOf(CatalogNames.class),
            "With decoderbufs, how the catalog's names begin: `auto`, `pg` or `sys`.");
    static final Setting<String> RECORD_TO = declare(
            "canal.instance.pg.recordTo",
            "",
            "sample.bin",
            Values::text,
            "A file for decoderbufs' raw messages, for `bin/canal decode`. A relative path starts in the data folder.");
    static final Setting<Boolean> ADOPT_SLOT = declare(
            "canal.instance.pg.adoptSlot",
            "false",
            "true",
            Values::bool,
            "With decoderbufs, read the slot in `pg.slot` even if someone else made it.");
    static final Setting<String> SLOT = declare(
            "canal.instance.pg.slot",
            "",
            "canal_orders",
            Values.matching("[a-z0-9_]{0,63}", "up to 63 lower-case letters, digits and underscores"),
            "The replication slot. Blank means `canal_` and the destination's name.");
    static final Setting<List<String>> PUBLICATIONS = declare(
            "canal.instance.pg.publication",
            "",
            "orders_pub",
            Values.listOf(Values::text),
            "Your own publications, separated by commas and used as they are. Blank has two managed for you.");
    static final Setting<Long> WAL_WARNING = declare(
            "canal.instance.pg.walWarningSize",
            "1GB",
            "512MB",
            Values::size,
            "Warn, naming who is behind, when the slot keeps more WAL than this.");
    static final Setting<Decoding.Streaming> STREAMING = declare(
            "canal.instance.pg.streaming",
            "commit",
            "off",
            Values.constantOf(Decoding.Streaming.class),
            "What happens to [open transactions](transactions.md): spooled until their `commit`, left to PostgreSQL (`off`), or delivered at once (`immediate`).");
    static final Setting<Long> SPOOL_BYTES = declare(
            "canal.instance.pg.spool.maxBytes",
            "16GB",
            "1GB",
            Values::size,
            "The most that open transactions may take in the data folder.");
    static final Setting<Integer> THREADS = declare(
            "canal.instance.parser.parallelThreadSize",
            "1",
            "4",
            Values.integer(1, 32),
            "The threads that [encode](performance.md#threads), from 1 to 32.");
    static final Setting<Boolean> CATCH_UP = declare(
            "canal.instance.pg.catchUp",
            "true",
            "false",
            Values::bool,
            "Read a backlog from a nearby server [in bursts](performance.md#catching-up).");
    static final Setting<DdlMode> DDL = declare(
            "canal.instance.pg.ddl",
            "auto",
            "infer",
            Values.constantOf(DdlMode.class),
            "Where [DDL](ddl.md) comes from: `trigger`, `infer` or `off`. `auto` takes the trigger where it can.");
    static final Setting<Boolean> MESSAGES = declare(
            "canal.instance.pg.messages",
            "false",
            "true",
            Values::bool,
            "Deliver what `pg_logical_emit_message` writes, as [QUERY entries](protocol.md#messages). Needs PostgreSQL 14.");
    static final Setting<Optional<Charset>> CHARSET = declare(
            "canal.instance.pg.charset",
            "",
            "GBK",
            Values.optional(Values::charset),
            "The Java charset that the text [really is in](types.md#encodings). Blank believes the database, and takes SQL_ASCII for UTF-8.");
    static final Setting<String> ON_BAD_TEXT = declare(
            "canal.instance.pg.onBadText",
            "stop",
            "replace",
            Values.oneOf("stop", "replace"),
            "For bytes that are no character: `stop` the destination, or `replace` them with U+FFFD.");
    static final Setting<Boolean> REQUIRE_FULL = declare(
            "canal.instance.pg.requireFullIdentity",
            "false",
            "true",
            Values::bool,
            "Refuse tables without `REPLICA IDENTITY FULL`, for [consumers that need whole rows](types.md#consumers-written-for-mysql).");
    static final Setting<Map<String, String>> SCHEMA_ALIASES = declare(
            "canal.instance.pg.schemaAlias",
            "",
            "public:shop",
            Values::aliases,
            "Other names for schemas in entries and in subscribers' filters, as `schema:alias`, separated by commas.");
    static final Setting<Optional<ZoneId>> TIME_ZONE = declare(
            "canal.instance.pg.timeZone",
            "",
            "Asia/Shanghai",
            Values.optional(Values::zone),
            "Show `timestamptz` as the local time of this zone, without an offset. Blank shows UTC, with one.");

    static final Setting<TablePatterns> WHITE = declare(
            "canal.instance.filter.regex",
            ".*\\..*",
            "public\\\\..*,shop\\\\.orders",
            TablePatterns::parse,
            "The tables to capture. Blank means all.");
    static final Setting<TablePatterns> BLACK = declare(
            "canal.instance.filter.black.regex",
            "",
            "audit\\\\..*",
            TablePatterns::parse,
            "The tables to leave out, even if `filter.regex` matches them.");
    static final Setting<ColumnLists> WHITE_COLUMNS = declare(
            "canal.instance.filter.field",
            "",
            "public.users:id/name",
            ColumnLists::parse,
            "For each table listed, the only columns to capture.");
    static final Setting<ColumnLists> BLACK_COLUMNS = declare(
            "canal.instance.filter.black.field",
            "",
            "public.users:password",
            ColumnLists::parse,
            "For each table listed here and not in `filter.field`, the columns to leave out.");
    static final Setting<Boolean> DROP_INSERTS =
            declare("canal.instance.filter.dml.insert", "false", "true", Values::bool, "Leave out inserts.");
    static final Setting<Boolean> DROP_UPDATES =
            declare("canal.instance.filter.dml.update", "false", "true", Values::bool, "Leave out updates.");
    static final Setting<Boolean> DROP_DELETES =
            declare("canal.instance.filter.dml.delete", "false", "true", Values::bool, "Leave out deletes.");
    static final Setting<Boolean> DROP_ROWS =
            declare("canal.instance.filter.rows", "false", "true", Values::bool, "Leave out all three.");
    static final Setting<Boolean> DROP_DDL = declare(
            "canal.instance.filter.query.ddl",
            "false",
            "true",
            Values::bool,
            "Leave out DDL, TRUNCATE included. The trigger still publishes new tables.");
    static final Setting<Boolean> DROP_BOUNDARIES = declare(
            "canal.instance.filter.transaction.entry",
            "false",
            "true",
            Values::bool,
            "Leave out each transaction's BEGIN and END.");
    static final Setting<Boolean> ISOLATE_DDL = declare(
            "canal.instance.get.ddl.isolation",
            "false",
            "true",
            Values::bool,
            "Give each DDL entry a batch to itself.");

    static final Setting<List<String>> SUBSCRIBERS = declare(
            "canal.instance.subscribers",
            "",
            "1001,search",
            Values.listOf(Values::name),
            "Subscribers whose changes are kept before they first connect, and after they unsubscribe.");
    static final Setting<String> STORE = declare(
            "canal.instance.store",
            "memory",
            "memory",
            Values.oneOf("memory"),
            "Where entries wait for their subscribers.");
    static final Setting<Integer> RING_ENTRIES = declare(
            "canal.instance.memory.buffer.size",
            "16384",
            "16384",
            Values::powerOfTwo,
            "The most entries that the ring holds; a power of two.");
    static final Setting<Integer> MEMORY_UNIT = declare(
            "canal.instance.memory.buffer.memunit",
            "1024",
            "1024",
            Values.integer(1, 1 << 20),
            "The ring holds at most `buffer.size` times this many bytes.");
    static final Setting<String> BATCH_MODE = declare(
            "canal.instance.memory.batch.mode",
            "MEMSIZE",
            "ITEMSIZE",
            Values.oneOf("MEMSIZE", "ITEMSIZE"),
            "What a client's batch size counts: `MEMSIZE` for units of `memunit` bytes, `ITEMSIZE` for entries.");

    private Settings() {}

    static List<Setting<?>> all() {
        return Collections.unmodifiableList(DECLARED);
    }

    private static <T> Setting<T> declare(
            String key, @Nullable String fallback, String example, Function<String, T> parser, String description) {
        Setting<T> setting = new Setting<>(key, fallback, example, parser, description);
        DECLARED.add(setting);
        return setting;
    }
}

package io.canalpg.internal.server.config;

import io.canalpg.internal.pg.DdlMode;
import io.canalpg.internal.pg.Decoding;
import io.canalpg.internal.pg.Plugin;
import io.canalpg.internal.pg.SourceSettings;
import io.canalpg.internal.pg.decoderbufs.Dialect;
import io.canalpg.internal.pg.encode.Presentation;
import io.canalpg.internal.pg.link.CatalogNames;
import io.canalpg.internal.pg.link.Endpoint;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.server.filter.InstanceFilter;
import io.canalpg.protocol.EventType;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;

/** Makes one destination's configuration from its settings. */
final class DestinationLoader {
    private static final String SOURCE_NAME = "master";

    private static final Map<Setting<Boolean>, Set<EventType>> DROPPED_BY = Map.of(
            Settings.DROP_INSERTS, Set.of(EventType.INSERT),
            Settings.DROP_UPDATES, Set.of(EventType.UPDATE),
            Settings.DROP_DELETES, Set.of(EventType.DELETE),
            Settings.DROP_ROWS, Set.of(EventType.INSERT, EventType.UPDATE, EventType.DELETE),
            Settings.DROP_DDL,
                    Set.of(
                            EventType.CREATE,
                            EventType.ALTER,
                            EventType.RENAME,
                            EventType.ERASE,
                            EventType.CINDEX,
                            EventType.DINDEX,
                            EventType.TRUNCATE));

    private DestinationLoader() {}

    static DestinationConfig load(String name, Layer layer, Path dataFolder) {
        // This has one legal value so far, and reading it refuses any other.
        layer.get(Settings.STORE);
        refuseContradictions(layer);
        return new DestinationConfig(
                name,
                source(name, layer, dataFolder),
                layer.get(Settings.LAZY),
                layer.get(Settings.SUBSCRIBERS),
                layer.get(Settings.RING_ENTRIES),
                layer.get(Settings.MEMORY_UNIT),
                layer.get(Settings.BATCH_MODE).equals("ITEMSIZE"),
                layer.get(Settings.ISOLATE_DDL),
                !layer.get(Settings.DROP_BOUNDARIES),
                layer.get(Settings.WAL_WARNING));
    }

    private static void refuseContradictions(Layer layer) {
        boolean immediate = layer.get(Settings.STREAMING) == Decoding.Streaming.IMMEDIATE;
        if (immediate) {
            String beside = Settings.STREAMING.key() + " = immediate";
            refuse(
                    layer.get(Settings.DROP_BOUNDARIES),
                    Settings.DROP_BOUNDARIES,
                    beside,
                    "a provisional row counts only with its commit marker");
            refuse(
                    layer.get(Settings.ISOLATE_DDL),
                    Settings.ISOLATE_DDL,
                    beside,
                    "provisional DDL may yet be rolled back");
        }
        if (layer.get(Settings.PLUGIN) == Plugin.Name.DECODERBUFS) {
            String beside = Settings.PLUGIN.key() + " = decoderbufs";
            refuse(immediate, Settings.STREAMING, beside, "it sends no open transactions");
            refuse(layer.get(Settings.MESSAGES), Settings.MESSAGES, beside, "it sends no logical messages");
            refuse(!layer.get(Settings.PUBLICATIONS).isEmpty(), Settings.PUBLICATIONS, beside, "it sends every table");
            refuse(
                    layer.get(Settings.DDL) == DdlMode.INFER,
                    Settings.DDL,
                    beside,
                    "it describes no tables to infer DDL from");
        } else {
            String beside = Settings.PLUGIN.key() + " = pgoutput";
            String why = "it is only for decoderbufs";
            refuse(layer.get(Settings.DIALECT) != Dialect.AUTO, Settings.DIALECT, beside, why);
            refuse(layer.get(Settings.CATALOG_NAMES) == CatalogNames.SYS, Settings.CATALOG_NAMES, beside, why);
            refuse(!layer.get(Settings.RECORD_TO).isEmpty(), Settings.RECORD_TO, beside, why);
            refuse(layer.get(Settings.ADOPT_SLOT), Settings.ADOPT_SLOT, beside, why);
        }
    }

    private static void refuse(boolean isSet, Setting<?> setting, String beside, String why) {
        if (isSet) {
            throw new Failure(
                    Failure.Code.BAD_SETTING,
                    setting.key() + " as it is set cannot go with " + beside + ": " + why + ".",
                    "remove one of them.");
        }
    }

    private static SourceSettings source(String destination, Layer layer, Path dataFolder) {
        boolean decoderbufs = layer.get(Settings.PLUGIN) == Plugin.Name.DECODERBUFS;
        String recording = layer.get(Settings.RECORD_TO);
        Endpoint endpoint = new Endpoint(
                layer.get(Settings.ADDRESS),
                layer.get(Settings.DATABASE),
                layer.get(Settings.DB_USER),
                layer.get(Settings.DB_PASSWORD),
                layer.get(Settings.SSL_MODE),
                layer.get(Settings.SO_TIMEOUT),
                layer.get(Settings.CHARSET).orElse(null),
                decoderbufs ? layer.get(Settings.CATALOG_NAMES) : CatalogNames.PG);
        Presentation presentation = new Presentation(
                layer.get(Settings.REQUIRE_FULL),
                layer.get(Settings.SCHEMA_ALIASES),
                layer.get(Settings.TIME_ZONE).orElse(null),
                layer.get(Settings.ON_BAD_TEXT).equals("replace"));
        String slot = layer.get(Settings.SLOT);
        return new SourceSettings(
                SOURCE_NAME,
                endpoint,
                slot.isEmpty() ? SourceSettings.defaultSlot(destination) : slot,
                !slot.isEmpty()
                        && (layer.get(Settings.ADOPT_SLOT)
                                || !layer.get(Settings.PUBLICATIONS).isEmpty()),
                layer.get(Settings.PUBLICATIONS),
                filter(layer),
                presentation,
                layer.get(Settings.DDL),
                layer.get(Settings.MESSAGES),
                new Decoding(
                        layer.get(Settings.STREAMING),
                        dataFolder,
                        layer.get(Settings.SPOOL_BYTES),
                        layer.get(Settings.THREADS),
                        layer.get(Settings.CATCH_UP)),
                new Plugin(
                        layer.get(Settings.PLUGIN),
                        layer.get(Settings.DIALECT),
                        recording.isEmpty() ? null : dataFolder.resolve(recording)));
    }

    private static InstanceFilter filter(Layer layer) {
        Set<EventType> dropped = EnumSet.noneOf(EventType.class);
        DROPPED_BY.forEach((setting, types) -> dropped.addAll(layer.get(setting) ? types : Set.of()));
        return new InstanceFilter(
                layer.get(Settings.WHITE),
                layer.get(Settings.BLACK),
                layer.get(Settings.WHITE_COLUMNS),
                layer.get(Settings.BLACK_COLUMNS),
                dropped);
    }
}

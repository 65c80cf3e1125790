package io.canalpg.internal.server.config;

import io.canalpg.internal.protocol.Failure;
import java.util.List;

/**
 * One of Canal's keys that we cannot honour, and that it would be dangerous to pass over with a warning.
 *
 * @param harmless the value that asks for nothing, beside blank
 */
record RefusedKey(String key, String harmless, String why, String alternative) {
    private static final String FROM_SLOT = "PostgreSQL can be read only from where the slot stands";
    private static final String USE_SLOT = "remove it. To start at an earlier point, name a slot that was made then in"
            + " canal.instance.pg.slot, with its publication in canal.instance.pg.publication.";

    private static final List<RefusedKey> ALL = List.of(
            new RefusedKey("canal.instance.master.journal.name", "", FROM_SLOT, USE_SLOT),
            new RefusedKey("canal.instance.master.position", "", FROM_SLOT, USE_SLOT),
            new RefusedKey("canal.instance.master.timestamp", "", FROM_SLOT, USE_SLOT),
            new RefusedKey("canal.serverMode", "tcp", "this release serves TCP clients only", "set it to tcp."));

    static boolean covers(String key) {
        return ALL.stream().anyMatch(refused -> refused.matches(key));
    }

    static void check(Layer layer) {
        for (Layer.Value value : layer.values().values()) {
            for (RefusedKey refused : ALL) {
                if (refused.matches(value.key())
                        && !value.text().isEmpty()
                        && !value.text().equalsIgnoreCase(refused.harmless)) {
                    throw new Failure(
                            Failure.Code.BAD_SETTING,
                            value.place() + ": " + value.key() + " = \"" + value.text() + "\" cannot be honoured: "
                                    + refused.why + ".",
                            refused.alternative);
                }
            }
        }
    }

    private boolean matches(String written) {
        return key.equals(written.replaceFirst("\\.master\\d+\\.", ".master."));
    }
}

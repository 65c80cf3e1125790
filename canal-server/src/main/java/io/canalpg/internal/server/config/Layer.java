package io.canalpg.internal.server.config;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.canalpg.internal.protocol.Failure;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Settings from one place, over those from the places that it overrides. */
record Layer(
        String origin, Map<String, String> values, @Nullable Layer below) {
    private static final String BYTE_ORDER_MARK = "\uFEFF";

    /** Reads a properties file as UTF-8. A file that is not there sets nothing. */
    static Layer ofFile(Path file, @Nullable Layer below) {
        Properties properties = new Properties();
        try {
            if (Files.exists(file)) {
                String text = new String(Files.readAllBytes(file), UTF_8);
                properties.load(new StringReader(text.startsWith(BYTE_ORDER_MARK) ? text.substring(1) : text));
            }
        } catch (IOException e) {
            throw new Failure(Failure.Code.BAD_SETTING, "cannot read " + file + ".", "check its owner and mode.");
        } catch (IllegalArgumentException e) {
            throw new Failure(
                    Failure.Code.BAD_SETTING,
                    file + " has a backslash and a 'u' that no four hex digits follow.",
                    "write each backslash in a value twice.");
        }
        return of(file.toString(), properties, below);
    }

    static Layer of(String origin, Properties properties, @Nullable Layer below) {
        Map<String, String> values = new TreeMap<>();
        properties
                .stringPropertyNames()
                .forEach(key -> values.put(key, properties.getProperty(key, "").strip()));
        return new Layer(origin, values, below);
    }

    <T> T get(Setting<T> setting) {
        Layer source = holding(setting.key());
        String text = source == null ? setting.fallback() : source.values.get(setting.key());
        String hint = "write it as in " + setting.key() + " = " + setting.example();
        if (text == null) {
            throw new Failure(
                    Failure.Code.BAD_SETTING,
                    setting.key() + " is not set in " + requireNonNullElse(below, this).origin + ".",
                    hint);
        }
        String where = requireNonNullElse(source, this).origin + ": " + setting.key();
        if (text.contains("\uFFFD")) {
            throw new Failure(Failure.Code.BAD_SETTING, where + " is not valid UTF-8.", "save the file as UTF-8.");
        }
        try {
            return setting.parser().apply(text);
        } catch (IllegalArgumentException e) {
            String shown = setting.isSecret() ? "" : " = \"" + text + "\"";
            throw new Failure(Failure.Code.BAD_SETTING, where + shown + " is wrong: " + e.getMessage() + ".", hint);
        }
    }

    private @Nullable Layer holding(String key) {
        if (values.containsKey(key)) {
            return this;
        }
        return below == null ? null : below.holding(key);
    }

    /** Without the values, some of which are secret. */
    @Override
    public String toString() {
        return origin;
    }
}

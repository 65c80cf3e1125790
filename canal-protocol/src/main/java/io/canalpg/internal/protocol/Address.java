package io.canalpg.internal.protocol;

import static java.util.Objects.requireNonNullElse;

import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A host, not yet resolved, and a port. */
public record Address(String host, int port) {
    private static final Pattern TEXT = Pattern.compile("(?:\\[([0-9A-Fa-f:.]+)]|([\\w.-]+))(?::(\\d{1,5}))?");

    /** Reads {@code host}, {@code host:port} or {@code [ipv6]:port}. */
    public static Address parse(String text, int defaultPort) {
        Matcher parts = TEXT.matcher(text);
        if (!parts.matches()) {
            throw new IllegalArgumentException("it is not host:port");
        }
        int port = parts.group(3) == null ? defaultPort : Integer.parseInt(parts.group(3));
        if (port < 1 || port > 65535) {
            throw new IllegalArgumentException("its port is not between 1 and 65535");
        }
        return new Address(requireNonNullElse(parts.group(1), parts.group(2)), port);
    }

    /** Reads addresses separated by commas. */
    public static List<Address> parseList(String text, int defaultPort) {
        return Arrays.stream(text.split(",", -1))
                .map(part -> parse(part.strip(), defaultPort))
                .toList();
    }

    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}

package io.canalpg.internal.server.config;

import io.canalpg.internal.client.Ensemble;
import io.canalpg.internal.pg.SourceSettings;
import io.canalpg.internal.protocol.Failure;
import io.canalpg.internal.protocol.Names;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Reads a {@code conf} folder. JVM properties override a destination's file, which overrides {@code canal.properties}.
 * Serves one call.
 */
public final class ConfigLoader {
    private static final String SERVER_FILE = "canal.properties";
    private static final String INSTANCE_FILE = "instance.properties";

    private final Path conf;
    private final Properties overrides;
    private final Layer serverFile;
    private final List<String> warnings = new ArrayList<>();

    private ConfigLoader(Path conf, Properties overrides) {
        this.conf = conf;
        this.overrides = overrides;
        this.serverFile = Layer.ofFile(conf.resolve(SERVER_FILE), null);
    }

    /** Throws a {@link Failure} for the first thing that is wrong. */
    public static ServerConfig load(Path conf, Properties overrides) {
        Path folder = conf.toAbsolutePath().normalize();
        if (!Files.isDirectory(folder)) {
            throw bad(folder + " is not a folder.", "pass the folder that holds " + INSTANCE_FILE + " with --conf.");
        }
        return new ConfigLoader(folder, overrides).load();
    }

    private ServerConfig load() {
        Layer server = overridden(serverFile);
        refuseKeys(server);
        review(serverFile, setting -> true);
        InetAddress ip = server.get(Settings.IP);
        Path data = conf.resolveSibling(server.get(Settings.DATA_DIR)).normalize();
        if (data.startsWith(conf)) {
            throw bad(
                    Settings.DATA_DIR.key() + " = \"" + data + "\" lies inside " + conf + ".",
                    "keep state apart from settings, as in " + Settings.DATA_DIR.key() + " = data");
        }
        Duration sessionTimeout = server.get(Settings.ZK_SESSION);
        String digest = server.get(Settings.ZK_DIGEST);
        Optional<Ensemble> ensemble =
                server.get(Settings.ZK_SERVERS).map(layout -> new Ensemble(layout, sessionTimeout, digest));
        boolean remote = ensemble.filter(zk -> !zk.layout().hosts().matches("((127\\.[\\d.]+|localhost):\\d+,?)+"))
                .isPresent();
        if (remote && ip.isLoopbackAddress()) {
            warnings.add("canal.zkServers is on the network, but canal.ip is loopback: no other host can reach this"
                    + " server, and servers on two hosts would register alike. Set canal.ip to this host's address.");
        }
        return new ServerConfig(
                new InetSocketAddress(ip, server.get(Settings.PORT)),
                server.get(Settings.REGISTER_IP),
                credentials(server, ip),
                ensemble,
                data,
                server.get(ensemble.isPresent() ? Settings.ZK_FLUSH_PERIOD : Settings.FLUSH_PERIOD),
                destinations(server.get(Settings.DESTINATIONS), data),
                warnings);
    }

    private static Credentials credentials(Layer server, InetAddress ip) {
        String user = server.get(Settings.USER);
        String hash = server.get(Settings.PASSWORD_HASH);
        if (user.isEmpty() != hash.isEmpty()) {
            throw bad("only one of canal.user and canal.passwd is set.", "set both, or neither.");
        }
        boolean anonymousAllowed = server.get(Settings.ALLOW_ANONYMOUS);
        if (user.isEmpty() && !ip.isLoopbackAddress() && !anonymousAllowed) {
            throw bad(
                    "canal.ip opens " + (ip.isAnyLocalAddress() ? "every interface" : ip.getHostAddress())
                            + " to the network, and no login is set: anyone could read your data.",
                    "set canal.user and canal.passwd, or canal.allowAnonymous = true.");
        }
        return new Credentials(user, hash);
    }

    private List<DestinationConfig> destinations(List<String> wanted, Path data) {
        Map<String, Path> files = instanceFiles();
        if (files.isEmpty()) {
            throw bad(conf + " has no destination.", "describe one in " + conf.resolve(INSTANCE_FILE) + ".");
        }
        List<DestinationConfig> destinations = new ArrayList<>();
        Map<String, String> bySlot = new HashMap<>();
        for (String name : wanted.isEmpty() ? files.keySet() : wanted) {
            Path file = files.get(name);
            if (file == null) {
                throw bad(
                        "canal.destinations lists \"" + name + "\", but there are only " + files.keySet() + ".",
                        "describe it in " + conf.resolve(name).resolve(INSTANCE_FILE) + ", or take it off the list.");
            }
            DestinationConfig destination = destination(name, file, data);
            SourceSettings source = destination.source();
            String rival = bySlot.put(source.endpoint().address() + " " + source.slot(), name);
            if (rival != null) {
                throw bad(
                        "destinations \"" + rival + "\" and \"" + name + "\" would both read slot \"" + source.slot()
                                + "\".",
                        "give each a " + Settings.SLOT.key() + " of its own.");
            }
            destinations.add(destination);
        }
        return destinations;
    }

    private Map<String, Path> instanceFiles() {
        Map<String, Path> files = new TreeMap<>();
        Path main = conf.resolve(INSTANCE_FILE);
        if (Files.exists(main)) {
            files.put(overridden(Layer.ofFile(main, serverFile)).get(Settings.NAME), main);
        }
        try (Stream<Path> children = Files.list(conf)) {
            for (Path folder : children.sorted().toList()) {
                String name = String.valueOf(folder.getFileName());
                Path file = folder.resolve(INSTANCE_FILE);
                if (name.startsWith(".") || !Files.exists(file)) {
                    continue;
                }
                if (!Names.isLegal(name)) {
                    throw bad("\"" + name + "\" in " + conf + " is not " + Names.RULE + ".", "rename the folder.");
                }
                if (files.put(name, file) != null) {
                    throw bad(
                            main + " and " + file + " both describe destination \"" + name + "\".",
                            "remove one, or set " + Settings.NAME.key() + " in the first.");
                }
            }
        } catch (IOException e) {
            throw bad("cannot list " + conf + ".", "check its owner and mode.");
        }
        return files;
    }

    private DestinationConfig destination(String name, Path file, Path data) {
        Layer own = Layer.ofFile(file, serverFile);
        review(own, Setting::isPerInstance);
        return DestinationLoader.load(name, overridden(own), data);
    }

    private Layer overridden(Layer file) {
        return Layer.of("JVM properties", overrides, file);
    }

    /** Looks for keys in a file that would have no effect. */
    private void review(Layer file, Predicate<Setting<?>> belongs) {
        refuseKeys(file);
        Set<String> ignored = new TreeSet<>(file.values().keySet());
        Settings.all().stream().filter(belongs).map(Setting::key).forEach(ignored::remove);
        RefusedKey.ALL.stream().map(RefusedKey::key).forEach(ignored::remove);
        if (!ignored.isEmpty()) {
            warnings.add(file.origin() + " has keys that mean nothing there, and are ignored: "
                    + String.join(", ", ignored) + ". docs/configuration.md lists the keys.");
        }
    }

    private static void refuseKeys(Layer layer) {
        for (RefusedKey refused : RefusedKey.ALL) {
            String value = layer.values().getOrDefault(refused.key(), "");
            if (refused.refuses(value)) {
                throw bad(
                        layer.origin() + ": " + refused.key() + " = \"" + value + "\" cannot be honoured: "
                                + refused.why() + ".",
                        refused.alternative());
            }
        }
    }

    private static Failure bad(String problem, String hint) {
        return new Failure(Failure.Code.BAD_SETTING, problem, hint);
    }
}

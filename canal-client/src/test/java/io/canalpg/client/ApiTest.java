package io.canalpg.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.canalpg.protocol.EntryProto;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A line of {@code api.txt} that has been released stays there, and so every program that was built against it runs. */
class ApiTest {

    @Test
    void theApiIsAsRecorded() throws Exception {
        List<String> api = new ArrayList<>();
        try (Stream<Path> sources = Files.list(Path.of("src/main/java/io/canalpg/client"))) {
            for (Path source :
                    sources.filter(file -> !file.endsWith("package-info.java")).toList()) {
                describe(
                        Class.forName("io.canalpg.client."
                                + source.getFileName().toString().replace(".java", "")),
                        api);
            }
        }
        EntryProto.getDescriptor()
                .getMessageTypes()
                .forEach(message -> message.getFields()
                        .forEach(field -> api.add("proto " + message.getName() + "." + field.getName() + " = "
                                + field.getNumber() + (field.isRepeated() ? ", repeated " : ", ")
                                + field.toProto().getType() + field.toProto().getTypeName())));
        EntryProto.getDescriptor()
                .getEnumTypes()
                .forEach(type -> type.getValues()
                        .forEach(value -> api.add(
                                "proto " + type.getName() + "." + value.getName() + " = " + value.getNumber())));
        Files.write(Path.of("target/api.txt"), api.stream().sorted().toList());
        List<String> recorded = Files.readAllLines(Path.of("api.txt"));

        assertThat(api).as("nothing may go, or change").containsAll(recorded);
        assertThat(recorded).as("to add to the API, copy target/api.txt").containsAll(api);
    }

    private static void describe(Class<?> type, List<String> api) {
        if (!Modifier.isPublic(type.getModifiers())) {
            return;
        }
        api.add(type.toGenericString()
                + (type.isInterface() ? "" : " extends " + type.getSuperclass().getName()));
        Stream.of(type.getInterfaces()).forEach(other -> api.add(type.getName() + " implements " + other.getName()));
        Stream.of(type.getFields()).forEach(field -> api.add(field.toGenericString()));
        Stream.of(type.getConstructors()).forEach(constructor -> api.add(constructor.toGenericString()));
        Stream.of(type.getDeclaredMethods())
                .filter(method -> Modifier.isPublic(method.getModifiers()) && !method.isSynthetic())
                .forEach(method -> api.add(method.toGenericString().replace("synchronized ", "")));
        Stream.of(type.getDeclaredClasses()).forEach(inner -> describe(inner, api));
    }
}

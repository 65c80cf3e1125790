package io.canalpg.internal.endtoend;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.library.dependencies.SlicesRuleDefinition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Dependencies point one way, and each module uses only the libraries that are its to use. */
class BoundariesIT {
    private static final JavaClasses CLASSES = new ClassFileImporter().importPackages("io.canalpg");
    private static final String EVERYONES =
            "java.. javax.net.. jdk.net.. org.jspecify.. com.google.protobuf.. io.canalpg.protocol.. io.canalpg.internal.protocol..";

    @ParameterizedTest
    @CsvSource({
        "io.canalpg.protocol.. io.canalpg.internal.protocol.., ''",
        "io.canalpg.internal.store.., com.fasterxml.jackson.. org.apache.curator.. org.apache.zookeeper..",
        "io.canalpg.internal.pg.., org.postgresql..",
        "io.canalpg.client.. io.canalpg.internal.client.., org.slf4j.. org.apache.curator.. org.apache.zookeeper..",
        "io.canalpg.internal.server.., io.canalpg.internal.store.. io.canalpg.internal.pg.. io.canalpg.client.. io.netty.."
                + " org.slf4j.. ch.qos.logback.. picocli.. io.prometheus.. com.google.re2j.. com.fasterxml.jackson.."
                + " io.canalpg.internal.client.. org.apache.curator.. org.apache.zookeeper.. org.postgresql.. org.apache.kafka.."
    })
    void aModuleUsesOnlyWhatItMay(String module, String mayUse) {
        String[] allowed = String.join(" ", EVERYONES, module, mayUse).strip().split(" ");

        classes()
                .that()
                .resideInAnyPackage(module.split(" "))
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(allowed)
                .check(CLASSES);
    }

    @Test
    void packagesFormNoCycle() {
        SlicesRuleDefinition.slices()
                .matching("io.canalpg.(**)")
                .should()
                .beFreeOfCycles()
                .check(CLASSES);
    }
}

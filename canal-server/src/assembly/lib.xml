<!-- target/lib, from which bin/canal runs in a checkout. Names have no version, so a new build replaces the old. -->
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>lib</id>
  <formats>
    <format>dir</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>
  <dependencySets>
    <dependencySet>
      <outputFileNameMapping>${artifact.artifactId}.${artifact.extension}</outputFileNameMapping>
    </dependencySet>
  </dependencySets>
</assembly>

<!-- The tests' own ZooKeeper and clients would log every fault that the tests inject. -->
<configuration>
  <root level="OFF"/>
</configuration>

<!-- Spark takes the JDBC driver from Maven Central only, not also from the other repositories that it tries by default. -->
<ivysettings>
  <settings defaultResolver="central"/>
  <resolvers>
    <ibiblio name="central" m2compatible="true"/>
  </resolvers>
</ivysettings>

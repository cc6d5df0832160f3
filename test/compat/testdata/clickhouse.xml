<yandex>
  <logger><level>information</level><console>1</console></logger>
  <path>{{.Dir}}/data/</path>
  <timezone>UTC</timezone>
  <mark_cache_size>5368709120</mark_cache_size>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{{.HTTPPort}}</http_port>
  <tcp_port>{{.TCPPort}}</tcp_port>
  <interserver_http_host>127.0.0.1</interserver_http_host>
  <interserver_http_port>{{.Peering}}</interserver_http_port>
  <zookeeper>
    <!-- ClickHouse gives up a session with its connection, and merges wait until that one has expired. -->
    <session_timeout_ms>10000</session_timeout_ms>
    {{- range .Members}}
    <node><host>127.0.0.1</host><port>{{.Server.ClientPort}}</port></node>
    {{- end}}
  </zookeeper>
  <profiles><default/></profiles>
  <quotas><default/></quotas>
  <users>
    <default><password/><profile>default</profile><quota>default</quota><networks><ip>127.0.0.1</ip></networks></default>
  </users>
</yandex>

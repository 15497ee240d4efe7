<?xml version="1.0" encoding="UTF-8"?>
<registry>
  <comment>What a capture holds besides Vulkan's own structures, in the registry's notation.</comment>
  <types>
    <type category="struct" name="ProgramInfo" comment="What the application asked of its instance and device.">
      <member><type>VkStructureType</type> <name>sType</name></member>
      <member>const <type>void</type>* <name>pNext</name></member>
      <member><type>VkApplicationInfo</type> <name>applicationInfo</name></member>
      <member optional="true" len="null-terminated">const <type>char</type>* <name>pExecutable</name></member>
      <member><type>VkBool32</type> <name>isComplete</name><comment>Or else it has only the features that Fossilize records, and no extensions.</comment></member>
      <member><type>uint32_t</type> <name>extensionCount</name></member>
      <member len="extensionCount,null-terminated">const <type>char</type>* const* <name>ppExtensions</name></member>
      <member><type>uint32_t</type> <name>featureCount</name></member>
      <member len="featureCount,null-terminated">const <type>char</type>* const* <name>ppFeatures</name></member>
    </type>
    <type category="struct" name="DescriptorInfo" comment="A sampler, image or texel buffer that was bound, without its content.">
      <member><type>uint32_t</type> <name>set</name></member>
      <member><type>uint32_t</type> <name>binding</name></member>
      <member><type>uint32_t</type> <name>element</name></member>
      <member><type>VkSampler</type> <name>sampler</name></member>
      <member optional="true">const <type>VkImageCreateInfo</type>* <name>pImage</name></member>
      <member optional="true">const <type>VkImageViewCreateInfo</type>* <name>pView</name></member>
      <member><type>VkFormat</type> <name>texelFormat</name></member>
    </type>
    <type category="struct" name="UseInfo" comment="The state of a draw or dispatch. The commands that set dynamic state are chained to it.">
      <member><type>VkStructureType</type> <name>sType</name></member>
      <member>const <type>void</type>* <name>pNext</name></member>
      <member><type>VkPipeline</type> <name>pipeline</name></member>
      <member><type>uint32_t</type> <name>descriptorCount</name></member>
      <member len="descriptorCount">const <type>DescriptorInfo</type>* <name>pDescriptors</name></member>
      <member><type>uint32_t</type> <name>strideCount</name></member>
      <member len="strideCount">const <type>VkDeviceSize</type>* <name>pStrides</name><comment>Of each vertex buffer, if they are dynamic.</comment></member>
    </type>
  </types>
</registry>

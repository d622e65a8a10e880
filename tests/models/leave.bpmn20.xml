<?xml version="1.0" encoding="UTF-8"?>
<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"
             xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
             xmlns:flowable="http://flowable.org/bpmn"
             xmlns:bpmndi="http://www.omg.org/spec/BPMN/20100524/DI"
             xmlns:dc="http://www.omg.org/spec/DD/20100524/DC"
             xmlns:di="http://www.omg.org/spec/DD/20100524/DI"
             targetNamespace="http://flowable.org/samples">
  <process id="leave" name="Leave approval" isExecutable="true">
    <documentation>Start with employee (string) and days (integer). More than three days also need HR.</documentation>
    <startEvent id="start"/>
    <userTask id="submit" name="Submit request" flowable:assignee="${employee}"/>
    <userTask id="managerApproval" name="Manager approval" flowable:candidateGroups="managers"/>
    <exclusiveGateway id="length" name="How long?" default="shortLeave"/>
    <userTask id="hrApproval" name="HR approval" flowable:candidateGroups="hr"/>
    <endEvent id="end"/>

    <sequenceFlow id="toSubmit" sourceRef="start" targetRef="submit"/>
    <sequenceFlow id="toManager" sourceRef="submit" targetRef="managerApproval"/>
    <sequenceFlow id="toLength" sourceRef="managerApproval" targetRef="length"/>
    <sequenceFlow id="longLeave" sourceRef="length" targetRef="hrApproval">
      <conditionExpression xsi:type="tFormalExpression"><![CDATA[${days > 3}]]></conditionExpression>
    </sequenceFlow>
    <sequenceFlow id="shortLeave" sourceRef="length" targetRef="end"/>
    <sequenceFlow id="toEnd" sourceRef="hrApproval" targetRef="end"/>
  </process>

  <bpmndi:BPMNDiagram id="diagram">
    <bpmndi:BPMNPlane id="plane" bpmnElement="leave">
      <bpmndi:BPMNShape id="startShape" bpmnElement="start">
        <dc:Bounds x="35" y="85" width="30" height="30"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="submitShape" bpmnElement="submit">
        <dc:Bounds x="110" y="60" width="100" height="80"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="managerApprovalShape" bpmnElement="managerApproval">
        <dc:Bounds x="260" y="60" width="100" height="80"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="lengthShape" bpmnElement="length">
        <dc:Bounds x="410" y="80" width="40" height="40"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="hrApprovalShape" bpmnElement="hrApproval">
        <dc:Bounds x="500" y="60" width="100" height="80"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNShape id="endShape" bpmnElement="end">
        <dc:Bounds x="655" y="85" width="30" height="30"/>
      </bpmndi:BPMNShape>
      <bpmndi:BPMNEdge id="toSubmitEdge" bpmnElement="toSubmit">
        <di:waypoint x="65" y="100"/><di:waypoint x="110" y="100"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="toManagerEdge" bpmnElement="toManager">
        <di:waypoint x="210" y="100"/><di:waypoint x="260" y="100"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="toLengthEdge" bpmnElement="toLength">
        <di:waypoint x="360" y="100"/><di:waypoint x="410" y="100"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="longLeaveEdge" bpmnElement="longLeave">
        <di:waypoint x="450" y="100"/><di:waypoint x="500" y="100"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="shortLeaveEdge" bpmnElement="shortLeave">
        <di:waypoint x="430" y="120"/><di:waypoint x="430" y="190"/><di:waypoint x="670" y="190"/><di:waypoint x="670" y="115"/>
      </bpmndi:BPMNEdge>
      <bpmndi:BPMNEdge id="toEndEdge" bpmnElement="toEnd">
        <di:waypoint x="600" y="100"/><di:waypoint x="655" y="100"/>
      </bpmndi:BPMNEdge>
    </bpmndi:BPMNPlane>
  </bpmndi:BPMNDiagram>
</definitions>
